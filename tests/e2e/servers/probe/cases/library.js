import assert from "node:assert";
import crypto from "node:crypto";
import EventEmitter, { on, once } from "node:events";
import path from "node:path";
import querystring from "node:querystring";
import { Readable, Transform, Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { StringDecoder } from "node:string_decoder";
import { setTimeout } from "node:timers/promises";
import url from "node:url";
import util from "node:util";
import zlib from "node:zlib";

const ENCODINGS = ["utf8", "hex", "base64", "base64url", "latin1", "ascii", "utf16le"];

export const encodings = () =>
  ENCODINGS.map((name) => Buffer.from("añ😀\ud800?>").toString(name)).concat(
    ENCODINGS.map((name) => Buffer.from("YWI-_w", name)),
  );
export const buffers = () => [
  Buffer.concat([Buffer.from("ab"), Uint8Array.of(99)])
    .subarray(1)
    .toString(),
  Buffer.from("a\nb").indexOf("\n"),
  Buffer.from("abc").toString("utf8", 2, 9),
  Buffer.from([0xe2, 0x82]).toString(),
  Buffer.byteLength("😀"),
  JSON.stringify(Buffer.alloc(2, "x")),
  btoa("é") + atob("YQ=="),
];
export const decoders = () => {
  const [web, node] = [new TextDecoder(), new StringDecoder()];
  const bytes = [...Buffer.from("\ufeff€😀")].map((byte) => Uint8Array.of(byte));
  return [bytes.map((byte) => web.decode(byte, { stream: true })), bytes.map((byte) => node.write(byte))];
};
export const strictDecoder = () => new TextDecoder("utf-8", { fatal: true }).decode(Uint8Array.of(0xff));
export const urls = () => {
  const address = new URL("../a b/ü?x=1&y=a+b%2B#z", "https://Bücher.example:443/p/q/");
  address.searchParams.append("q", "a b&c~'é");
  address.searchParams.set("x", "2");
  address.port = "8080";
  return [
    address.href,
    address.origin,
    [...address.searchParams],
    URL.canParse("no"),
    `${new URLSearchParams({ a: [1, 2] })}`,
  ];
};
export const badUrl = () => new URL("no scheme");
export const olderUrls = () => [
  url.parse("http://u:p@h:1/a?b=c#d").path,
  url.format({ protocol: "https", host: "h", pathname: "/a", query: { b: "c d" } }),
  url.pathToFileURL("/a b/#c%").href,
  url.fileURLToPath("file:///a%20b"),
  { ...querystring.parse("a=1&a=2&b=%C3%A9") },
];
export const paths = () => [
  path.join("a", "..", "..", "b/"),
  path.relative("/a/b", "/a/c/d"),
  path.parse("/a/b.tar.gz"),
  path.extname(".x"),
];
export const digests = async () => [
  ...["md5", "sha1", "sha256", "sha512"].map((name) =>
    crypto.createHash(name).update("a").update(Buffer.from("é")).digest("base64url"),
  ),
  crypto.createHmac("sha256", "k".repeat(100)).update("m").digest("hex"),
  Buffer.from(await crypto.subtle.digest("SHA-384", Buffer.from("a"))).toString("hex"),
  /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/.test(crypto.randomUUID()),
];
export const compression = async () => [
  zlib.gunzipSync(zlib.gzipSync("abc".repeat(9))).toString(),
  (await util.promisify(zlib.unzip)(zlib.deflateSync("abc"))).toString(),
  await text(Readable.from([zlib.gzipSync("a"), zlib.gzipSync("b")]).pipe(zlib.createGunzip())),
  zlib.brotliDecompressSync(Buffer.from("CwGAYWJjAw==", "base64")).toString(),
];
export const cutShort = () => zlib.inflateSync(zlib.deflateSync("abcdef".repeat(9)).subarray(0, 8));
export const streams = async () => {
  const seen = [];
  const upper = new Transform({ transform: (chunk, _, done) => done(null, `${chunk}`.toUpperCase()) });
  await pipeline(
    Readable.from(["a", "b"]),
    upper,
    new Writable({ write: (chunk, _, done) => done(void seen.push(`${chunk}`)) }),
  );
  const web = Readable.toWeb(Readable.from([Buffer.from("é")])).pipeThrough(new TextDecoderStream());
  return [seen, await text(Readable.fromWeb(web))];
};
export const events = async () => {
  const emitter = new EventEmitter();
  const [first, all] = [once(emitter, "a"), on(emitter, "a")];
  emitter.emit("a", 1, 2);
  return [await first, await all.next()];
};
export const aborting = () => setTimeout(9999, 1, { signal: AbortSignal.any([AbortSignal.timeout(1)]) });
export const utilities = () => [
  util.format("%s %d %j %o", "a", "1", { b: 1 }, [1], new Set([null])),
  {
    ...util.parseArgs({
      args: ["-v", "--to=x"],
      options: { v: { type: "boolean" }, to: { type: "string" }, n: { type: "string", default: "1" } },
    }).values,
  },
  [[1], new Set([{}]), new Date(1), { a: undefined }].map((value) =>
    util.isDeepStrictEqual(value, structuredClone(value)),
  ),
  [
    [[1], ["1"]],
    [new Set([1]), new Set([2])],
    [0, -0],
  ].map(([a, b]) => util.isDeepStrictEqual(a, b)),
];
export const asserting = () => assert(1 > 2, "it is not so");
