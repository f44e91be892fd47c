// A window that is only a socket, so that a test says what it answers.

import { on, once } from "node:events";

export async function openWindow(t, { url, token }, clientId) {
  const socket = new WebSocket(new URL("/api/ws/ui", url.replace(/^http/, "ws")), ["cordon", `cordon.token.${token}`]);
  t.after(() => socket.close());
  const frames = on(socket, "message");
  await once(socket, "open");
  const send = (frame) => socket.send(JSON.stringify(frame));
  send({ type: "hello", client_id: clientId });
  return {
    send,
    show: (state) => send({ type: "state", state }),
    next: async () => JSON.parse((await frames.next()).value[0].data),
    close: () => socket.close(),
  };
}
