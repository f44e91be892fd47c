// What the daemon sends and takes. It is generated from `host/protocol`.

export * from "../../../../sdk/client/src/wire.ts";
