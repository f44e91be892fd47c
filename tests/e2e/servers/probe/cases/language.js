import { AsyncLocalStorage } from "node:async_hooks";
import { stat } from "node:fs/promises";

export const unicode = () => [
  /^\p{Lu}\p{Script=Han}\p{Emoji}$/u.test("É漢😀"),
  "é".normalize("NFD").length,
  "ß".toUpperCase(),
];
export const sorting = () =>
  "b A a B _x 10 9 é e f É a-b a.b ab a_b Ab".split(" ").sort((a, b) => a.localeCompare(b));
export const numbers = () =>
  [0, -0, 1234567.891, 1.0005, -999.9996, 0.5, 100, 12n ** 12n].map((n) => n.toLocaleString());
export const dates = () => {
  const date = new Date(2020, 1, 29, 0, 5, 9);
  return [
    date.toLocaleString(),
    date.toLocaleDateString(),
    date.getTime(),
    new Date("Feb 29 2020 12:00 GMT+1").toISOString(),
  ];
};
export const stacks = () => {
  const holder = {};
  Error.captureStackTrace(holder);
  return [
    new TypeError("bad").stack.split("\n")[0],
    new Error().stack.includes("language.js"),
    typeof holder.stack,
  ];
};
export const recursion = () =>
  (function depth(n) {
    return n && 1 + depth(n - 1);
  })(1500);
export const cloning = () =>
  structuredClone({ map: new Map([[1, new Date(0)]]), bytes: Uint8Array.of(1), re: /a/g, no: undefined });
export const order = async () => {
  const seen = [];
  await new Promise((resolve) => {
    setImmediate(() => {
      setTimeout(() => resolve(seen.push("later")), 60);
      setTimeout(() => seen.push("sooner"), 30);
      clearTimeout(setTimeout(() => seen.push("cleared"), 1));
      setImmediate(() => seen.push("immediate"));
      Promise.resolve().then(() => process.nextTick(() => seen.push("tick in promise")));
      queueMicrotask(() => seen.push("microtask"));
      process.nextTick(() => seen.push("tick"));
    });
  });
  return seen;
};
export const rejection = () =>
  new Promise((resolve) => {
    process.once("unhandledRejection", resolve);
    Promise.reject("nobody caught it");
  });
export const exception = () =>
  new Promise((resolve) => {
    process.once("uncaughtException", (error, origin) => resolve([error.message, origin]));
    setTimeout(() => {
      throw new Error("in a timer");
    });
  });
export const variables = () => {
  process.env.PROBE_NUMBER = 7;
  return [process.env.PROBE_NUMBER, "PROBE_UNSET" in process.env, { ...process.env }.PROBE_NUMBER];
};
export const stores = () => {
  const storage = new AsyncLocalStorage();
  const follow = async (delay) => {
    await null;
    await new Promise((resolve) => setTimeout(resolve, delay));
    await stat(import.meta.filename);
    return [
      storage.getStore(),
      await new Promise((resolve) => setImmediate(() => resolve(storage.getStore()))),
    ];
  };
  return Promise.all([storage.run("a", follow, 9), storage.run("b", follow, 1), follow(5)]);
};
