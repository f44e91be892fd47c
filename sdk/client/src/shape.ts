// Checks of parsed JSON. Fields that a check doesn't name pass, so a later daemon may add some.

export type Check = (value: unknown) => boolean;

export const text: Check = (value) => typeof value === "string";
export const flag: Check = (value) => typeof value === "boolean";
export const integer: Check = Number.isSafeInteger;
export const count: Check = (value) => integer(value) && (value as number) >= 0;

export function oneOf(...allowed: readonly unknown[]): Check {
  return (value) => allowed.includes(value);
}

export function either(...checks: Check[]): Check {
  return (value) => checks.some((check) => check(value));
}

export function nullable(check: Check): Check {
  return either(oneOf(null), check);
}

export function optional(check: Check): Check {
  return either(oneOf(undefined), check);
}

export function list(check: Check): Check {
  return (value) => Array.isArray(value) && value.every(check);
}

export function object(fields: Record<string, Check>): Check {
  return (value) =>
    typeof value === "object" &&
    value !== null &&
    Object.entries(fields).every(([name, check]) => check((value as Record<string, unknown>)[name]));
}

/** Undefined for what isn't JSON, which no check of an object passes. */
export function parse(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}
