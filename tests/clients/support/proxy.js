// Stands between a client and the daemon, to lose or spoil replies.

import { once } from "node:events";
import { createServer, request } from "node:http";
import { text } from "node:stream/consumers";

/**
 * `meddle(reply, number)` gets each whole reply of the daemon, numbered from 1. It returns the reply to pass on,
 * or null to cut the connection.
 */
export async function startProxy(t, daemon, meddle) {
  const bodies = [];
  const server = createServer(async (incoming, outgoing) => {
    const { url, method, headers } = incoming;
    const sent = await text(incoming);
    const number = bodies.push(sent);
    const [answer] = await once(request(new URL(url, daemon), { method, headers }).end(sent), "response");
    const reply = await meddle({ status: answer.statusCode, body: await text(answer) }, number);
    if (reply) outgoing.writeHead(reply.status).end(reply.body);
    else outgoing.destroy();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return { baseUrl: `http://127.0.0.1:${server.address().port}`, bodies };
}
