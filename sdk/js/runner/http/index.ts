/** `node:http` and `node:https`, for clients. */

import { urlToHttpOptions } from "../../src/node/url.ts";
import { type Agent, agentClass } from "./agent.ts";
import { IncomingMessage, validateHeaderName, validateHeaderValue } from "./messages.ts";
import { ClientRequest, type RequestOptions } from "./request.ts";

function client(protocol: string, defaultPort: number) {
  const Agent = agentClass(protocol, defaultPort);

  /** It takes a URL, options or both, and then a callback. */
  function request(...args: unknown[]): ClientRequest {
    const isUrl = typeof args[0] === "string" || args[0] instanceof URL;
    const options: RequestOptions = isUrl
      ? { ...(urlToHttpOptions(new URL(args.shift() as string)) as object) }
      : {};
    const callback = typeof args.at(-1) === "function" && (args.pop() as () => void);
    Object.assign(options, args[0]);
    const started = new ClientRequest(options, (options["agent"] || module.globalAgent) as Agent);
    return callback ? started.once("response", callback) : started;
  }

  const module = {
    Agent,
    globalAgent: new Agent({ keepAlive: true }),
    request,
    get: (...args: unknown[]) => request(...args).end(),
  };
  return module;
}

export const https = client("https:", 443);

export default Object.assign(client("http:", 80), {
  IncomingMessage,
  validateHeaderName,
  validateHeaderValue,
});
