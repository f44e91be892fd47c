/** Errors with Node's codes and words. */

const SYSTEM_ERRORS: Record<string, [code: string, errno: number, meaning: string]> = {
  access: ["EACCES", 13, "permission denied"],
  "bad-descriptor": ["EBADF", 9, "bad file descriptor"],
  busy: ["EBUSY", 16, "resource busy or locked"],
  "cross-device": ["EXDEV", 18, "cross-device link not permitted"],
  exist: ["EEXIST", 17, "file already exists"],
  "file-too-large": ["EFBIG", 27, "file too large"],
  "insufficient-memory": ["ENOMEM", 12, "not enough memory"],
  "insufficient-space": ["ENOSPC", 28, "no space left on device"],
  invalid: ["EINVAL", 22, "invalid argument"],
  "is-directory": ["EISDIR", 21, "illegal operation on a directory"],
  loop: ["ELOOP", 40, "too many symbolic links encountered"],
  "name-too-long": ["ENAMETOOLONG", 36, "name too long"],
  "no-entry": ["ENOENT", 2, "no such file or directory"],
  "not-directory": ["ENOTDIR", 20, "not a directory"],
  "not-empty": ["ENOTEMPTY", 39, "directory not empty"],
  "not-permitted": ["EPERM", 1, "operation not permitted"],
  pipe: ["EPIPE", 32, "broken pipe"],
  quota: ["EDQUOT", 122, "disk quota exceeded"],
  "read-only": ["EROFS", 30, "read-only file system"],
  unsupported: ["ENOTSUP", 95, "operation not supported on socket"],
};

const reasons = new WeakMap<object, string>();

/** `reason` is WASI's name for the error. */
export function systemError(reason: string, syscall: string, path?: string, dest?: string): Error {
  const [code, errno, meaning] = SYSTEM_ERRORS[reason] ?? ["EIO", 5, "i/o error"];
  const where = (path === undefined ? "" : ` '${path}'`) + (dest === undefined ? "" : ` -> '${dest}'`);
  const error = new Error(`${code}: ${meaning}, ${syscall}${where}`);
  const paths = { ...(path !== undefined && { path }), ...(dest !== undefined && { dest }) };
  reasons.set(error, reason);
  return Object.assign(error, { errno: -errno, code, syscall }, paths);
}

/** Makes a system call, or several, and turns a failure into Node's error for this one. */
export function attempt<T>(call: () => T, syscall: string, path?: string, dest?: string): T {
  try {
    return call();
  } catch (thrown) {
    const reason = typeof thrown === "string" ? thrown : reasons.get(thrown as object);
    throw reason ? systemError(reason, syscall, path, dest) : thrown;
  }
}

export function withCode<E extends Error>(code: string, error: E): E & { code: string } {
  return Object.assign(error, { code });
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return codes.includes((error as { code?: string } | undefined)?.code ?? "");
}

/** `expected` completes "must be …". */
export function wrongType(name: string, expected: string, value: unknown): TypeError {
  const message = `The "${name}" argument must be ${expected}. Received ${describe(value)}`;
  return withCode("ERR_INVALID_ARG_TYPE", new TypeError(message));
}

function describe(value: unknown): string {
  if (value == null) return String(value);
  if (typeof value === "object") return `an instance of ${value.constructor?.name ?? "Object"}`;
  return `type ${typeof value} (${typeof value === "string" ? `'${value}'` : String(value)})`;
}

export function abortError(signal?: AbortSignal): Error {
  const error = new Error("The operation was aborted", { cause: signal?.reason });
  return Object.assign(error, { code: "ABORT_ERR", name: "AbortError" });
}
