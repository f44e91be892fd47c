// Node's fetch gives up on a reply after five minutes, and only its nonstandard `dispatcher` option changes that.
// Browsers ignore the option.

const NODE_LIMIT_MS = 300_000;

interface Dispatcher {
  dispatch(options: object, handler: object): boolean;
}

const unlimited: Dispatcher = {
  dispatch(options, handler) {
    // Node keeps one dispatcher for each version of its handlers.
    const key = Symbol.for(`undici.globalDispatcher.${"onHeaders" in handler ? 1 : 2}`);
    const usual = Reflect.get(globalThis, key) as Dispatcher;
    return usual.dispatch({ ...options, headersTimeout: 0 }, handler);
  },
};

/** What to add to fetch's options for a reply that may take this long. */
export function patience(timeoutMs: number): { dispatcher?: Dispatcher } {
  return timeoutMs >= NODE_LIMIT_MS ? { dispatcher: unlimited } : {};
}
