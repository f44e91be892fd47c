import { effect, type Signal, signal } from "@preact/signals";

class Shelf {
  readonly #storage: Storage;

  constructor(storage: Storage) {
    this.#storage = storage;
  }

  read<T>(key: string): T | undefined {
    try {
      return (JSON.parse(this.#storage.getItem(`cordon.${key}`) ?? "null") as T | null) ?? undefined;
    } catch {
      return undefined;
    }
  }

  /** `undefined` removes the key. False if there was no room. */
  write(key: string, value: unknown): boolean {
    try {
      if (value === undefined) this.#storage.removeItem(`cordon.${key}`);
      else this.#storage.setItem(`cordon.${key}`, JSON.stringify(value));
      return true;
    } catch {
      return false;
    }
  }

  signal<T>(key: string, initial: T): Signal<T> {
    const kept = signal(this.read<T>(key) ?? initial);
    effect(() => void this.write(key, kept.value));
    return kept;
  }
}

/** Survives a reload. */
export const thisWindow = new Shelf(sessionStorage);
export const allWindows = new Shelf(localStorage);
