import { readFileSync } from "node:fs";

export const file = (path) => readFileSync(path, "utf8");
