/** `fetch` and its classes: Undici's, as in Node, on the layer's dispatcher. */

import { FormData } from "undici/lib/web/fetch/formdata.js";
import { Headers } from "undici/lib/web/fetch/headers.js";
import undici from "undici/lib/web/fetch/index.js";
import { Request } from "undici/lib/web/fetch/request.js";
import { Response } from "undici/lib/web/fetch/response.js";

import { defineHidden } from "../native.ts";

async function fetch(input: unknown, init?: unknown): Promise<unknown> {
  return undici.fetch(input, init);
}

defineHidden(globalThis, { fetch, FormData, Headers, Request, Response });
