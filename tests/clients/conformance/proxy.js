// The suite can't send a token. This adds one, and changes nothing else: Cordon must see Host and Origin.

import { once } from "node:events";
import { createServer, request } from "node:http";
import { pipeline } from "node:stream";

export async function startProxy({ url, authorization }) {
  const server = createServer((incoming, outgoing) => {
    const headers = [...incoming.rawHeaders, "Authorization", authorization];
    const upstream = request(url, { method: incoming.method, path: incoming.url, headers, agent: false });
    upstream.on("response", (response) => {
      outgoing.writeHead(response.statusCode, response.rawHeaders).flushHeaders();
      pipeline(response, outgoing, () => {});
    });
    upstream.on("error", () => outgoing.destroy());
    outgoing.on("close", () => upstream.destroy());
    incoming.pipe(upstream);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}${url.pathname}`,
    close: () => server.close().closeAllConnections(),
  };
}
