const BOM = "\uFEFF";

export interface Encoding {
  hasBom: boolean;
  /** Only if every line ends so. With mixed endings the carriage returns stay in the text, where they show. */
  isCrlf: boolean;
}

export function decode(stored: string): Encoding & { text: string } {
  const hasBom = stored.startsWith(BOM);
  const text = hasBom ? stored.slice(1) : stored;
  const isCrlf = text.includes("\r\n") && !/(?<!\r)\n/.test(text);
  return { hasBom, isCrlf, text: isCrlf ? text.replaceAll("\r\n", "\n") : text };
}

export function encode(text: string, { hasBom, isCrlf }: Encoding): string {
  return (hasBom ? BOM : "") + (isCrlf ? text.replaceAll("\n", "\r\n") : text);
}

/** One replacement that spares what both texts begin and end with, so that the cursor stays where it was. */
export function difference(old: string, next: string): { from: number; to: number; insert: string } {
  const shorter = Math.min(old.length, next.length);
  let [head, tail] = [0, 0];
  while (head < shorter && old[head] === next[head]) head++;
  while (tail < shorter - head && old.at(-1 - tail) === next.at(-1 - tail)) tail++;
  return { from: head, to: old.length - tail, insert: next.slice(head, next.length - tail) };
}
