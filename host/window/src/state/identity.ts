import { thisWindow } from "./storage.ts";

export const clientId = thisWindow.read<string>("client") ?? crypto.randomUUID();

// A duplicated tab gets a copy of the storage, so the id is there only between a page and its reload.
thisWindow.write("client", undefined);
addEventListener("pageshow", () => thisWindow.write("client", undefined));
addEventListener("pagehide", () => thisWindow.write("client", clientId));
