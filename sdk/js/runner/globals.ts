/** Sets up the globals. The order matters, since packages look for what they need as they load. */

import "./language.ts";
import "./locale.ts";
import "./timers.ts";
import "./web/text.ts";
import "./web/events.ts";
import "./web/abort.ts";
import "./web/url.ts";
import "./process.ts";
import "./web/streams.ts";
import "./web/blob.ts";
import "./web/others.ts";
import "./stdio.ts";
import "./web/fetch.ts";

import { webcrypto } from "./builtins/crypto.ts";
import { complete } from "./lacking.ts";
import { defineHidden } from "./native.ts";
import { surface } from "./surface.ts";

defineHidden(globalThis, { crypto: webcrypto });
complete(globalThis, "", surface.globals);
