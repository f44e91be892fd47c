/**
 * What depends on a locale. The engine has no locale data and would answer differently from Node, so this gives the
 * common answers for `en-US`, which is a container's locale too, and lacks the rest.
 */

import { lackingFunction, lackingObject } from "./lacking.ts";
import { defineHidden, lack } from "./native.ts";

/** Unicode's default order of the ASCII characters that count in a comparison. */
const ORDER = "\t\n\v\f\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz";
/** The same for the accents of Latin letters. */
const ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0327\u0328\u0304";

const CONSTRUCTORS =
  "Collator DateTimeFormat DisplayNames DurationFormat ListFormat Locale NumberFormat PluralRules RelativeTimeFormat Segmenter";

function requireDefault(what: string, locale: unknown, options: unknown): void {
  const isEnglish = locale === undefined || locale === "en" || locale === "en-US";
  if (!isEnglish || Object.keys(options ?? {}).length > 0) lack(`used \`${what}\` with a locale or options`);
}

/** Gives the weights of a text's letters, of its accents and of its capitals, which count in that order. */
function weightsOf(text: string): number[][] {
  const letters = [];
  const accents = [];
  const capitals = [];
  for (const character of text.normalize("NFD")) {
    const small = character.toLowerCase();
    const letter = ORDER.indexOf(small);
    const accent = ACCENTS.indexOf(character);
    if (letter < 0 && accent < 0) lack("compared texts with `localeCompare` that aren't in Latin letters");
    if (letter >= 0) letters.push(letter);
    accents.push(accent);
    capitals.push(small === character ? 0 : 1);
  }
  return [letters, accents, capitals];
}

function compareWeights(first: number[], second: number[]): number {
  const at = first.findIndex((weight, index) => weight !== second[index]);
  if (at < 0 || at >= second.length) return Math.sign(first.length - second.length);
  return Math.sign((first[at] as number) - (second[at] as number));
}

defineHidden(String.prototype, {
  localeCompare(this: string, other: string, locale?: unknown, options?: unknown): number {
    requireDefault("localeCompare", locale, options);
    if (String(this) === String(other)) return 0;
    const theirs = weightsOf(String(other));
    return weightsOf(String(this)).reduce(
      (order, own, level) => order || compareWeights(own, theirs[level] ?? []),
      0,
    );
  },
});

function formatNumber(this: number | bigint, locale?: unknown, options?: unknown): string {
  requireDefault("toLocaleString", locale, options);
  const parts = /^(-?)(\d+)(?:\.(\d+))?$/.exec(Object.is(this.valueOf(), -0) ? "-0" : String(this));
  if (!parts) return lack(`formatted ${this} with \`toLocaleString\``);
  const [, sign, whole, fraction = ""] = parts;
  // It rounds the decimal digits, and not the binary number, to three places.
  const thousandths = (BigInt(whole + fraction.padEnd(4, "0").slice(0, 4)) + 5n) / 10n;
  const decimals = `.${String(thousandths % 1000n).padStart(3, "0")}`.replace(/\.?0*$/, "");
  return sign + String(thousandths / 1000n).replace(/\B(?=(?:\d{3})+$)/g, ",") + decimals;
}

defineHidden(Number.prototype, { toLocaleString: formatNumber });
defineHidden(BigInt.prototype, { toLocaleString: formatNumber });

const twoDigits = (number: number) => String(number).padStart(2, "0");
const dayOf = (date: Date) => `${date.getMonth() + 1}/${date.getDate()}/${date.getFullYear()}`;
const timeOf = (date: Date) =>
  `${date.getHours() % 12 || 12}:${twoDigits(date.getMinutes())}:${twoDigits(date.getSeconds())} ${date.getHours() < 12 ? "AM" : "PM"}`;

function formatting(name: string, format: (date: Date) => string) {
  return function (this: Date, locale?: unknown, options?: unknown): string {
    requireDefault(name, locale, options);
    return Number.isNaN(this.getTime()) ? "Invalid Date" : format(this);
  };
}

/** Node ends these with the zone's name, of which only UTC's is known here. */
function naming(format: () => string) {
  return function (this: Date): string {
    const text = format.call(this);
    const isUtc =
      text.endsWith("+0000") && [0, 6].every((month) => new Date(2000, month).getTimezoneOffset() === 0);
    return isUtc ? `${text} (Coordinated Universal Time)` : text;
  };
}

defineHidden(Date.prototype, {
  toLocaleString: formatting("toLocaleString", (date) => `${dayOf(date)}, ${timeOf(date)}`),
  toLocaleDateString: formatting("toLocaleDateString", dayOf),
  toLocaleTimeString: formatting("toLocaleTimeString", timeOf),
  toString: naming(Date.prototype.toString),
  toTimeString: naming(Date.prototype.toTimeString),
});

// Packages make these as they load, so only their methods are lacking.
const Intl: Record<string, unknown> = {};
for (const name of CONSTRUCTORS.split(" ")) {
  const make = function () {
    return lackingObject(`Intl.${name}`);
  };
  Intl[name] = Object.assign(make, { supportedLocalesOf: lackingFunction(`Intl.${name}`) });
}
defineHidden(globalThis, { Intl: lackingObject("Intl", Intl) });
