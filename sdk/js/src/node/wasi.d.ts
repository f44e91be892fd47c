// The parts of WASI that the SDK calls, as ComponentizeJS binds them.

declare module "wasi:cli/environment@0.2.0" {
  export function getEnvironment(): [string, string][];
  export function initialCwd(): string | undefined;
}

declare module "wasi:filesystem/preopens@0.2.0" {
  export interface Stat {
    type: string;
    size: bigint;
    dataAccessTimestamp?: Time;
    dataModificationTimestamp?: Time;
    statusChangeTimestamp?: Time;
  }
  export interface Time {
    seconds: bigint;
    nanoseconds: number;
  }
  export interface OpenFlags {
    create?: boolean;
    directory?: boolean;
    exclusive?: boolean;
    truncate?: boolean;
  }
  interface PathFlags {
    symlinkFollow: boolean;
  }
  interface Entries extends Disposable {
    readDirectoryEntry(): { type: string; name: string } | undefined;
  }
  export interface Descriptor extends Disposable {
    read(length: bigint, offset: bigint): [Uint8Array, boolean];
    write(buffer: Uint8Array, offset: bigint): bigint;
    readDirectory(): Entries;
    createDirectoryAt(path: string): void;
    stat(): Stat;
    statAt(flags: PathFlags, path: string): Stat;
    openAt(
      flags: PathFlags,
      path: string,
      open: OpenFlags,
      access: { read?: boolean; write?: boolean },
    ): Descriptor;
    readlinkAt(path: string): string;
    removeDirectoryAt(path: string): void;
    renameAt(from: string, folder: Descriptor, to: string): void;
    unlinkFileAt(path: string): void;
  }
  export function getDirectories(): [Descriptor, string][];
}
