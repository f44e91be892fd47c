import { signal } from "@preact/signals";
import { allWindows } from "../state/storage.ts";

export const token = signal(allWindows.read<string>("token"));
addEventListener("storage", () => (token.value = allWindows.read<string>("token") ?? token.value));

class DaemonError extends Error {
  /** Zero if there was no answer. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export const hasStatus = (error: unknown, status: number): boolean =>
  error instanceof DaemonError && error.status === status;

/** Whether the same request may work once the daemon is back. */
export const isAway = (error: unknown): boolean => hasStatus(error, 0) || hasStatus(error, 503);

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export type Query = Record<string, string | number | boolean | undefined>;

export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) =>
    value === undefined ? [] : [[name, String(value)]],
  );
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

function complaint(status: number, body: string): string {
  try {
    return (JSON.parse(body) as { error: { message: string } }).error.message.trim();
  } catch {
    return body.trim() || `the daemon answered ${status}\nsee how it is with: cordon daemon status`;
  }
}

export async function request<T>(method: string, path: string, body?: unknown): Promise<T> {
  const used = token.peek();
  const headers = new Headers(used ? { authorization: `Bearer ${used}` } : {});
  if (body !== undefined) headers.set("content-type", "application/json");
  let response: Response, text: string;
  try {
    response = await fetch(path, { method, headers, body: JSON.stringify(body), cache: "no-store" });
    text = await response.text();
  } catch {
    throw new DaemonError(0, "the daemon isn't answering\nstart it with: cordon daemon start");
  }
  if (response.ok) return JSON.parse(text || "null") as T;
  if (response.status === 401 && path.startsWith("/api/") && token.peek() === used) {
    if (allWindows.read("token") === used) allWindows.write("token", undefined);
    token.value = allWindows.read("token");
  }
  throw new DaemonError(response.status, complaint(response.status, text));
}

export const get = <T>(path: string, query: Query = {}): Promise<T> => request("GET", withQuery(path, query));

export const inChannel = (id: string, rest = ""): string => `/api/channels/${encodeURIComponent(id)}${rest}`;

export async function signIn(link: string): Promise<void> {
  const session = await request<{ token: string }>("POST", "/window/session", { link });
  allWindows.write("token", session.token);
  token.value = session.token;
}
