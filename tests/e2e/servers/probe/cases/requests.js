// The input is the URL of `fixtures/echo.js`.

import http from "node:http";
import { text } from "node:stream/consumers";

const send = (url, options, body) =>
  new Promise((resolve, reject) => http.request(url, options, resolve).on("error", reject).end(body));

export const get = async (base) => {
  const response = await fetch(`${base}/echo?a=é`, { headers: { "X-Own": "1" } });
  return [response.status, response.statusText, response.headers.getSetCookie(), await response.json()];
};
export const post = async (base) =>
  (await fetch(`${base}/echo`, { method: "POST", body: new URLSearchParams({ a: "b c" }) })).json();
export const large = async (base) =>
  (await (await fetch(`${base}/echo`, { method: "PUT", body: "é".repeat(1e6) })).json()).body.length;
export const form = async (base) => {
  const body = new FormData();
  body.append("file", new Blob(["content"], { type: "text/plain" }), "a.txt");
  const echoed = await (await fetch(`${base}/echo`, { method: "POST", body })).json();
  return (await new Response(echoed.body, { headers: echoed.headers }).formData()).get("file").text();
};
export const redirect = async (base) => {
  const response = await fetch(`${base}/moved`, { method: "POST", body: "dropped" });
  return [response.redirected, response.url.replace(base, ""), (await response.json()).method];
};
export const compressed = async (base) => (await fetch(`${base}/compressed`)).text();
export const notFound = async (base) => {
  const { ok, status, statusText } = await fetch(`${base}/nothing`);
  return [ok, status, statusText];
};
export const streamed = async (base) => {
  const reader = (await fetch(`${base}/endless`)).body.pipeThrough(new TextDecoderStream()).getReader();
  const { value } = await reader.read();
  await reader.cancel();
  return value;
};
export const timedOut = async (base) =>
  (await fetch(`${base}/endless`, { signal: AbortSignal.timeout(50) })).text();
export const brokenOff = async (base) => (await fetch(`${base}/broken`)).text();
export const many = async (base) =>
  (await Promise.all(Array.from({ length: 40 }, () => fetch(`${base}/echo`)))).length;
export const usedTwice = async () => {
  const response = Response.json({ a: 1 });
  return [await response.clone().text(), await response.json(), response.bodyUsed];
};
export const client = async (base) => {
  const headers = { "X-Own": ["1", "2"], Accept: "text/plain", "User-Agent": "probe" };
  const response = await send(`${base}/echo`, { method: "POST", auth: "a:b", headers }, "body");
  return [
    response.statusCode,
    response.headers["set-cookie"],
    JSON.parse(await text(response)),
    response.complete,
  ];
};
export const clientTimeout = (base) =>
  new Promise((_, reject) => {
    const request = http.get(`${base}/silent`, { timeout: 50 });
    request.on("timeout", () => request.destroy()).on("error", reject);
  });
export const clientBrokenOff = async (base) => text(await send(`${base}/broken`, {}));
