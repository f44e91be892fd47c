/** What a tool can return. */

import type { Content } from "cordon:ext/tools@0.1.1";

/** What `image` and `several` make. */
export class Output {
  readonly pieces: Content[];

  constructor(pieces: Content[]) {
    this.pieces = pieces;
  }
}

interface McpResult {
  content: { type: string; [field: string]: unknown }[];
  structuredContent?: unknown;
  isError?: boolean;
}

const MCP_FIELDS = ["content", "structuredContent", "isError", "_meta"];

/** An image, from its bytes or their base64, with a media type such as `image/png`. */
export function image(data: Uint8Array | ArrayBuffer | string, mediaType: string): Output {
  const bytes = data instanceof ArrayBuffer ? new Uint8Array(data) : data;
  if (typeof mediaType !== "string" || !(typeof bytes === "string" || bytes instanceof Uint8Array)) {
    throw new TypeError('an image needs its bytes or base64, and a media type such as "image/png"');
  }
  const decoded = typeof bytes === "string" ? (Uint8Array as unknown as Base64).fromBase64(bytes) : bytes;
  return new Output([{ tag: "image", val: { mediaType, data: decoded } }]);
}

/** The engine has this, and TypeScript declares it only for `esnext`. */
interface Base64 {
  fromBase64(text: string): Uint8Array;
}

/** One result made of texts, images and at most one JSON value. */
export function several(...values: unknown[]): Output {
  return new Output(values.filter((value) => value !== undefined).flatMap(toContent));
}

export function toContent(value: unknown): Content[] {
  if (typeof value === "string") return [{ tag: "text", val: value }];
  if (value === undefined) return toContent("done");
  if (value instanceof Output) return value.pieces;
  return isMcpResult(value) ? fromMcp(value) : [structured(value)];
}

function structured(value: unknown): Content {
  const isOpaque = [Map, Set, ArrayBuffer, Uint8Array, Response].some((type) => value instanceof type);
  const json = isOpaque ? undefined : (JSON.stringify(value) as string | undefined);
  if (json === undefined) {
    const type = (value as object).constructor.name;
    throw new TypeError(`a tool can't return a ${type}: return text, a JSON value or image(…)`);
  }
  return { tag: "structured", val: json };
}

/** Other data may have a `content` list too, so the whole shape must fit. */
function isMcpResult(value: unknown): value is McpResult {
  const content = (value as Partial<McpResult> | null)?.content;
  return (
    Array.isArray(content) &&
    content.every((piece) => typeof piece?.type === "string") &&
    Object.keys(value as object).every((field) => MCP_FIELDS.includes(field))
  );
}

function fromMcp({ content, structuredContent, isError }: McpResult): Content[] {
  if (isError) {
    const texts = content.filter(({ type }) => type === "text").map(({ text }) => text);
    throw new Error(texts.join("\n") || "the tool failed");
  }
  const pieces = content.flatMap(({ type, ...fields }): Content[] => {
    if (type === "image") return image(fields.data as string, fields.mimeType as string).pieces;
    if (type !== "text") return [{ tag: "other", val: { kind: type, fields: JSON.stringify(fields) } }];
    if (typeof fields.text !== "string") throw new TypeError("content of type text needs a string `text`");
    return toContent(fields.text);
  });
  return structuredContent === undefined ? pieces : [...pieces, structured(structuredContent)];
}
