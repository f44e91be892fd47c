/** `URL` and `URLSearchParams`. The parser is the `url` crate's. */

import { withCode } from "../../src/node/errors.ts";
import { defineClasses, native, type UrlPart, type UrlParts } from "../native.ts";

type Pair = [name: string, value: string];

const SETTABLE: UrlPart[] = [
  "protocol",
  "username",
  "password",
  "host",
  "hostname",
  "port",
  "pathname",
  "search",
  "hash",
];
const INSPECT = Symbol.for("nodejs.util.inspect.custom");

const toText = (value: unknown) => `${value}`.toWellFormed();

function encode(text: string): string {
  const escape = (character: string) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`;
  return encodeURIComponent(text)
    .replace(/[!'()~]/g, escape)
    .replaceAll("%20", "+");
}

function decode(text: string): string {
  const unescape = (run: string) =>
    native.decodeUtf8(Uint8Array.from(run.slice(1).split("%"), (hex) => parseInt(hex, 16)));
  return text.replaceAll("+", " ").replace(/(?:%[\da-f]{2})+/gi, unescape);
}

function parseQuery(query: string): Pair[] {
  const fields = query.replace(/^\?/, "").split("&").filter(Boolean);
  return fields.map((field) => {
    const [name = "", ...value] = field.split("=");
    return [decode(name), decode(value.join("="))];
  });
}

/** Lets a URL and its parameters keep each other up to date. */
let bind: (parameters: URLSearchParams, query: string, onChange: (query: string) => void) => URLSearchParams;

class URLSearchParams {
  #pairs: Pair[];
  #onChange: ((query: string) => void) | undefined;

  static {
    bind = (parameters, query, onChange) => {
      parameters.#pairs = parseQuery(query);
      parameters.#onChange = onChange;
      return parameters;
    };
  }

  constructor(init: string | Iterable<Iterable<unknown>> | Record<string, unknown> | null = "") {
    if (typeof init !== "object" || init === null) {
      this.#pairs = parseQuery(toText(init ?? ""));
      return;
    }
    const given = Symbol.iterator in init ? [...(init as Iterable<Iterable<unknown>>)] : Object.entries(init);
    this.#pairs = given.map((pair) => [...pair].map(toText) as Pair);
    if (this.#pairs.some((pair) => pair.length !== 2)) {
      throw withCode(
        "ERR_INVALID_TUPLE",
        new TypeError("Each query pair must be an iterable [name, value] tuple"),
      );
    }
  }

  #change(pairs: Pair[]): void {
    this.#pairs = pairs;
    this.#onChange?.(this.toString());
  }

  #matching(name: unknown, value?: unknown): Pair[] {
    return this.#pairs.filter(
      (pair) => pair[0] === toText(name) && (value === undefined || pair[1] === toText(value)),
    );
  }

  get size(): number {
    return this.#pairs.length;
  }

  get(name: string): string | null {
    return this.#matching(name)[0]?.[1] ?? null;
  }

  getAll(name: string): string[] {
    return this.#matching(name).map(([, value]) => value);
  }

  has(name: string, value?: string): boolean {
    return this.#matching(name, value).length > 0;
  }

  append(name: string, value: string): void {
    this.#change([...this.#pairs, [toText(name), toText(value)]]);
  }

  set(name: string, value: string): void {
    const [first, ...others] = this.#matching(name);
    if (!first) return this.append(name, value);
    first[1] = toText(value);
    this.#change(this.#pairs.filter((pair) => !others.includes(pair)));
  }

  delete(name: string, value?: string): void {
    const matching = this.#matching(name, value);
    this.#change(this.#pairs.filter((pair) => !matching.includes(pair)));
  }

  sort(): void {
    this.#change(this.#pairs.toSorted(([a], [b]) => (a < b ? -1 : Number(a > b))));
  }

  forEach(callback: (value: string, name: string, parameters: this) => void, self?: unknown): void {
    for (const [name, value] of this) callback.call(self, value, name, this);
  }

  *entries(): Generator<Pair> {
    for (let index = 0; index < this.#pairs.length; index++) yield [...(this.#pairs[index] as Pair)];
  }

  *keys(): Generator<string> {
    for (const [name] of this) yield name;
  }

  *values(): Generator<string> {
    for (const [, value] of this) yield value;
  }

  [Symbol.iterator](): Generator<Pair> {
    return this.entries();
  }

  toString(): string {
    return this.#pairs.map(([name, value]) => `${encode(name)}=${encode(value)}`).join("&");
  }
}

function parse(input: unknown, base: unknown): UrlParts | undefined {
  return native.parseUrl(toText(input), base === undefined ? undefined : toText(base));
}

function parseOrThrow(input: unknown, base?: unknown): UrlParts {
  const parts = parse(input, base);
  if (parts) return parts;
  throw Object.assign(withCode("ERR_INVALID_URL", new TypeError("Invalid URL")), { input: `${input}` });
}

class URL {
  #parts: UrlParts;
  #parameters: URLSearchParams | undefined;

  static {
    for (const part of SETTABLE) {
      Object.defineProperty(this.prototype, part, {
        enumerable: true,
        configurable: true,
        get(this: URL) {
          return this.#parts[part];
        },
        set(this: URL, value: unknown) {
          this.#change(part, toText(value));
          if (part === "search") this.#updateParameters();
        },
      });
    }
  }

  static canParse(input: unknown, base?: unknown): boolean {
    return parse(input, base) !== undefined;
  }

  static parse(input: unknown, base?: unknown): URL | null {
    return URL.canParse(input, base) ? new URL(input, base) : null;
  }

  constructor(input: unknown, base?: unknown) {
    this.#parts = parseOrThrow(input, base);
  }

  #change(part: UrlPart, value: string): void {
    this.#parts = native.changeUrl(this.href, part, value) ?? this.#parts;
  }

  #updateParameters(): void {
    if (this.#parameters)
      bind(this.#parameters, this.#parts.search, (query) => this.#change("search", query));
  }

  get href(): string {
    return this.#parts.href;
  }

  set href(value: string) {
    this.#parts = parseOrThrow(value);
    this.#updateParameters();
  }

  get origin(): string {
    return this.#parts.origin;
  }

  get searchParams(): URLSearchParams {
    if (!this.#parameters) {
      this.#parameters = new URLSearchParams();
      this.#updateParameters();
    }
    return this.#parameters;
  }

  toString(): string {
    return this.href;
  }

  toJSON(): string {
    return this.href;
  }

  [INSPECT](): UrlParts {
    return this.#parts;
  }
}

defineClasses({ URL, URLSearchParams });
