/** `http.Agent`. The host keeps the connections, so an agent here only holds its options. */

import { EventEmitter } from "../../src/node/events.ts";
import { inherits } from "../../src/node/util.ts";
import { lackingFunction } from "../lacking.ts";
import { lack } from "../native.ts";

export interface Agent {
  options: Record<string, unknown>;
  protocol: string;
  addRequest: unknown;
  createConnection: unknown;
  createSocket: unknown;
}

/** Options that change where a request goes, or whom it trusts. */
const CONNECTION_OPTIONS =
  "ca cert checkServerIdentity createConnection key localAddress lookup pfx proxyEnv socketPath".split(" ");

const CONNECTING = {
  addRequest: lackingFunction("http.Agent.addRequest"),
  createConnection: lackingFunction("http.Agent.createConnection"),
  createSocket: lackingFunction("http.Agent.createSocket"),
};

/** It is a function and not a class, since older packages call it on an object of their own. */
export function agentClass(protocol: string, defaultPort: number): new (options?: object) => Agent {
  function Agent(
    this: object | undefined,
    options: { keepAlive?: boolean; maxSockets?: number } = {},
  ): object {
    const self: object = this instanceof Agent ? this : Object.create(Agent.prototype);
    Reflect.apply(EventEmitter, self, []);
    const { keepAlive = false, maxSockets = Infinity } = options;
    const pools = { requests: {}, sockets: {}, freeSockets: {} };
    return Object.assign(self, pools, {
      options: { ...options },
      protocol,
      defaultPort,
      keepAlive,
      maxSockets,
    });
  }
  inherits(Agent, EventEmitter);
  Object.assign(Agent.prototype, CONNECTING, { destroy() {} });
  return Agent as never;
}

/** Ends the run if a request would connect in a way of its own, which the host would silently not follow. */
export function requirePlainConnection(options: Record<string, unknown>, agent: Agent): void {
  const connectsItself = Object.entries(CONNECTING).some(([name, own]) => Reflect.get(agent, name) !== own);
  if (connectsItself) lack("sent a request through an agent of its own");
  for (const given of [options, agent.options]) {
    const option = CONNECTION_OPTIONS.find((name) => given[name] != null);
    if (option) lack(`set a request's \`${option}\``);
    if (given["rejectUnauthorized"] === false) lack("turned off the checking of certificates");
  }
}
