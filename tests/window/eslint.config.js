import js from "@eslint/js";
import globals from "globals";

// Functions that are given to `evaluate` run in the page.
export default [
  js.configs.recommended,
  { languageOptions: { globals: { ...globals.nodeBuiltin, ...globals.browser } } },
];
