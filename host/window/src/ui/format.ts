const relative = new Intl.RelativeTimeFormat("en", { style: "narrow", numeric: "auto" });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const calendar = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});

const SECONDS = { year: 31_557_600, month: 2_629_800, day: 86_400, hour: 3600, minute: 60 } as const;

export function ago(time: string): string {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const [unit, length] = Object.entries(SECONDS).find(([, length]) => seconds >= length) ?? [];
  return length ? relative.format(-Math.floor(seconds / length), unit as keyof typeof SECONDS) : "just now";
}

export function moment(time: string): string {
  const date = new Date(time);
  return (date.toDateString() === new Date().toDateString() ? clock : calendar).format(date);
}

export const baseName = (path: string): string => path.slice(path.replace(/\/$/, "").lastIndexOf("/") + 1);
export const folderOf = (path: string): string =>
  path.slice(0, Math.max(path.replace(/\/$/, "").lastIndexOf("/"), 0));

/** Only a path that begins a word and is below the folder is shortened. */
export const withoutFolder = (text: string, folder: string): string => text.replaceAll(` ${folder}/`, " ");

/** Spells out the characters that hide text or reverse it, where the user must see exactly what is meant. */
export function literal(text: string): string {
  const spell = (mark: string) => `\\u{${mark.codePointAt(0)?.toString(16)}}`;
  return text.replace(/(?![\n\t\u200d])[\p{Cc}\p{Cf}\u2028\u2029]/gu, spell);
}
