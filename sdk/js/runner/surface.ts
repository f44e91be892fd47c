/** All that Node offers, as `surface.mjs` has recorded it. The layer stands in for this version of Node. */

import type { Member, Methods } from "./lacking.ts";
import recorded from "./surface.json" with { type: "json" };

type Members = Record<string, Member>;

interface Surface {
  version: string;
  globals: Members;
  modules: Record<string, Members>;
  /** The classes of which the layer has its own versions. */
  classes: Record<string, Methods>;
}

export const surface = recorded as unknown as Surface;
