// The two official TypeScript clients, in each lifecycle that they have, behind one interface.

import * as current from "@modelcontextprotocol/client";
import { StdioClientTransport as CurrentStdio } from "@modelcontextprotocol/client/stdio";
import { Client as OlderClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OlderStdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

import { program } from "./home.js";

const identity = { name: "cordon-tests", version: "1.0.0" };

const currentClient = (settings) => ({
  Stdio: CurrentStdio,
  Http: current.StreamableHTTPClientTransport,
  async open(transport, options) {
    const client = new current.Client(identity, { ...options, ...settings });
    await client.connect(transport);
    return { client, version: client.getNegotiatedProtocolVersion(), call: client.callTool.bind(client) };
  },
});

const olderClient = {
  Stdio: OlderStdio,
  Http: StreamableHTTPClientTransport,
  async open(transport, options) {
    // It tells the agreed version only to its transport.
    let version;
    const tell = transport.setProtocolVersion?.bind(transport);
    transport.setProtocolVersion = (agreed) => {
      version = agreed;
      tell?.(agreed);
    };
    const client = new OlderClient(identity, options);
    await client.connect(transport);
    return { client, version, call: (params, options) => client.callTool(params, undefined, options) };
  },
};

export const clients = [
  { name: "v2", revision: "2026-07-28", ...currentClient({ versionNegotiation: { mode: "auto" } }) },
  { name: "v2", revision: "2025-11-25", ...currentClient({ versionNegotiation: { mode: "legacy" } }) },
  { name: "v2", revision: "2025-06-18", ...currentClient({ supportedProtocolVersions: ["2025-06-18"] }) },
  { name: "v1", revision: "2025-11-25", ...olderClient },
];

export async function connect(home, { Stdio, Http, open }, over) {
  const { url, authorization } = await home.endpoint();
  const transport =
    over === "stdio"
      ? new Stdio({ command: program, args: ["mcp"], cwd: home.project, env: home.env })
      : new Http(url, { requestInit: { headers: { authorization } } });
  let changes = 0;
  const tools = { autoRefresh: false, debounceMs: 0, onChanged: () => changes++ };
  const { client, version, call } = await open(transport, { listChanged: { tools } });
  const received = [];
  const deliver = transport.onmessage;
  transport.onmessage = (message, ...rest) => {
    received.push(message);
    deliver(message, ...rest);
  };
  return {
    client,
    version,
    received,
    changes: () => changes,
    call: (name, args = {}, options = {}) => call({ name, arguments: args }, options),
    names: async () => (await client.listTools()).tools.map(({ name }) => name),
  };
}
