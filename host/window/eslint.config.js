import js from "@eslint/js";
import typescript from "typescript-eslint";

const markup = "Text from a chat, a file or a terminal must stay text.";

export default [
  js.configs.recommended,
  ...typescript.configs.recommended,
  {
    files: ["src/**"],
    rules: {
      "@typescript-eslint/explicit-module-boundary-types": "error",
      "no-restricted-syntax": [
        "error",
        { selector: "Identifier[name=/^(innerHTML|outerHTML|insertAdjacentHTML)$/]", message: markup },
        { selector: "JSXIdentifier[name='dangerouslySetInnerHTML']", message: markup },
      ],
    },
  },
];
