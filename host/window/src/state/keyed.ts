import { untracked } from "@preact/signals";

/** Makes the value for each key once, on first use. */
export function keyed<T>(make: (key: string) => T): (key: string) => T {
  const made = new Map<string, T>();
  return (key) => {
    const value = made.get(key) ?? untracked(() => make(key));
    made.set(key, value);
    return value;
  };
}
