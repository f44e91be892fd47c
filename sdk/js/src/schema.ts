/** A tool's `inputSchema`, and the type of the arguments that it describes. */

export type Json = string | number | boolean | null | Json[] | { [key: string]: Json };

type Key = PropertyKey | { readonly key: PropertyKey };

interface Checked<T> {
  readonly value?: T;
  readonly issues?: readonly { readonly message: string; readonly path?: readonly Key[] }[];
}

/** What Zod 4, ArkType and others provide. See https://standardschema.dev. */
export interface StandardSchema<T = unknown> {
  readonly "~standard": {
    readonly types?: { readonly output: T };
    readonly validate?: (value: unknown) => Checked<T> | Promise<Checked<T>>;
    readonly jsonSchema: { input(options: { target: "draft-2020-12" }): Record<string, unknown> };
  };
}

export type InputSchema = StandardSchema | { readonly type: "object"; readonly [keyword: string]: unknown };

export type Arguments<S> = S extends StandardSchema<infer T> ? T : Described<S>;

type Described<S> = S extends { const: infer Value }
  ? Value
  : S extends { enum: readonly (infer Value)[] }
    ? Value
    : S extends { type: infer Type }
      ? OfType<Type extends readonly (infer Each)[] ? Each : Type, S>
      : S extends { anyOf: readonly (infer Each)[] } | { oneOf: readonly (infer Each)[] }
        ? Described<Each>
        : unknown;

type OfType<Type, S> = Type extends keyof Scalars
  ? Scalars[Type]
  : Type extends "array"
    ? (S extends { items: infer Item } ? Described<Item> : unknown)[]
    : S extends { properties: infer Properties }
      ? Fields<Properties, S extends { required: readonly (infer Name)[] } ? Name : never>
      : Record<string, S extends { additionalProperties: infer Value } ? Described<Value> : unknown>;

interface Scalars {
  string: string;
  number: number;
  integer: number;
  boolean: boolean;
  null: null;
}

type Fields<P, Required> = Flat<
  { -readonly [K in keyof P as K extends Required ? K : never]: Described<P[K]> } & {
    -readonly [K in keyof P as K extends Required ? never : K]?: Described<P[K]>;
  }
>;

/** Editors show this as one object. */
type Flat<T> = { [K in keyof T]: T[K] } & {};

export function isStandard(schema: unknown): schema is StandardSchema {
  return Object(schema) === schema && "~standard" in (schema as object);
}

export function toJsonSchema(schema: unknown): Record<string, unknown> {
  if (schema === undefined) return { type: "object", properties: {}, additionalProperties: false };
  let json = { ...(schema as Record<string, unknown>) };
  if (isStandard(schema)) {
    if (!schema["~standard"].jsonSchema) {
      throw new Error("its library can't write JSON Schema\n  use Zod 4.2 or later, or plain JSON Schema");
    }
    json = { ...schema["~standard"].jsonSchema.input({ target: "draft-2020-12" }) };
    delete json.$schema;
  } else if (Object.values(json).some(isStandard)) {
    throw new Error("it is an object of schemas\n  wrap it, as in z.object({ … })");
  }
  if (json.type !== "object") {
    throw new Error('it must describe an object\n  write { type: "object", properties: { … } }');
  }
  return json;
}

/** Cordon has checked the JSON Schema. A library adds its defaults, refinements and transforms. */
export async function parse(schema: StandardSchema, given: unknown): Promise<unknown> {
  const checked = (await schema["~standard"].validate?.(given)) ?? { value: given };
  if (!checked.issues) return checked.value;
  const issues = checked.issues.map(({ message, path = [] }) => {
    const place = path.map((key) => String(typeof key === "object" ? key.key : key)).join(".");
    return place ? `${place}: ${message}` : message;
  });
  throw new Error(`invalid arguments: ${issues.join("; ")}`);
}
