import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

export default [
  js.configs.recommended,
  ...typescript.configs.recommended,
  { ignores: ["**/.cordon/", "**/src/generated/"] },
  { languageOptions: { globals: globals.nodeBuiltin } },
  {
    files: ["**/*.cjs"],
    languageOptions: { globals: globals.node },
    rules: { "@typescript-eslint/no-require-imports": "off" },
  },
  // An author's editor reaches the SDK through index.ts alone, and must find the host's declarations.
  { files: ["**/src/index.ts"], rules: { "@typescript-eslint/triple-slash-reference": "off" } },
];
