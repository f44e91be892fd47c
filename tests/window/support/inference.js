import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/** Gives Cordon a model on loopback for its own questions, each of which `answer` gets as text. */
export async function serveInference({ world, defer }, answer) {
  const server = createServer(async (request, response) => {
    const message = { role: "assistant", content: answer(await text(request)) };
    response.writeHead(200, { "content-type": "application/json", connection: "close" });
    response.end(JSON.stringify({ choices: [{ message }] }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(() => server.close());
  const url = `http://127.0.0.1:${server.address().port}/v1`;
  world.write("../.config/cordon/config.json", JSON.stringify({ inference: { url } }));
}
