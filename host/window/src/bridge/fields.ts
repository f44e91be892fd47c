import { STEP_FIELDS } from "../daemon/types.ts";

const KNOWN: readonly string[] = STEP_FIELDS;

/** A step's fields, each checked as it is read. Null counts as absent, and so does an empty name. */
export class Fields {
  readonly op: string;
  readonly #given: Record<string, unknown>;

  constructor(step: unknown) {
    this.#given = typeof step === "object" ? { ...step } : {};
    this.op = typeof this.#given.op === "string" ? this.#given.op : "";
  }

  refuseUnknown(): void {
    const name = Object.keys(this.#given).find((name) => !KNOWN.includes(name) && this.#has(name));
    if (name === undefined) return;
    throw new Error(`no step has a field "${name}"; the fields are ${KNOWN.join(", ")}`);
  }

  string(name: string): string | undefined {
    return this.#has(name) ? this.text(name) : undefined;
  }

  /** It must be there, but may be empty. */
  text(name: string): string {
    const value = this.#given[name] ?? this.missing(name);
    return typeof value === "string" ? value : this.#wrong(name, "a string");
  }

  required(name: string): string {
    return this.string(name) ?? this.missing(name);
  }

  boolean(name: string): boolean | undefined {
    const value = this.#given[name] ?? undefined;
    return value === undefined || typeof value === "boolean" ? value : this.#wrong(name, "true or false");
  }

  integer(name: string, least: number, most = Infinity): number | undefined {
    const value = this.#given[name] ?? undefined;
    if (value === undefined) return undefined;
    if (typeof value === "number" && Number.isSafeInteger(value) && value >= least && value <= most)
      return value;
    return this.#wrong(name, `a whole number from ${least}${most === Infinity ? "" : ` to ${most}`}`);
  }

  choice<T extends string>(name: string, choices: readonly T[]): T | undefined {
    if (!this.#has(name)) return undefined;
    return (
      choices.find((choice) => choice === this.#given[name]) ??
      this.#wrong(name, `one of ${choices.join(", ")}`)
    );
  }

  missing(name: string): never {
    throw new Error(`${this.op} needs "${name}"`);
  }

  #has(name: string): boolean {
    return (this.#given[name] ?? "") !== "";
  }

  #wrong(name: string, expected: string): never {
    throw new Error(`"${name}" must be ${expected}, not ${JSON.stringify(this.#given[name]).slice(0, 60)}`);
  }
}
