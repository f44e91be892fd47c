/** `performance`, as a clock. */

import { lackingObject } from "../lacking.ts";
import { uptimeMs } from "../process.ts";

let origin: number | undefined;

export const performance = lackingObject("performance", {
  now: uptimeMs,
  get timeOrigin(): number {
    return (origin ??= Date.now() - uptimeMs());
  },
  // `fetch` reports here, for observers that the layer doesn't have.
  markResourceTiming() {},
});

export default { performance };
