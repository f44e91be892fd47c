/** Ties an exception in a timer's callback, which would crash the engine, to the call that is running. */

let failCall: (thrown: unknown) => void = () => {};

export function runCall<T>(call: () => Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    failCall = reject;
    call().then(resolve, reject);
  });
}

export function guarded<A extends unknown[]>(callback: (...args: A) => unknown): (...args: A) => void {
  return (...args) => {
    try {
      const result = callback(...args);
      if (result instanceof Promise) result.catch(failCall);
    } catch (thrown) {
      failCall(thrown);
    }
  };
}
