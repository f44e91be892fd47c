import { cppLanguage } from "@codemirror/lang-cpp";
import { cssLanguage } from "@codemirror/lang-css";
import { goLanguage } from "@codemirror/lang-go";
import { htmlLanguage } from "@codemirror/lang-html";
import { javaLanguage } from "@codemirror/lang-java";
import { jsxLanguage, tsxLanguage, typescriptLanguage } from "@codemirror/lang-javascript";
import { jsonLanguage } from "@codemirror/lang-json";
import { markdownLanguage } from "@codemirror/lang-markdown";
import { pythonLanguage } from "@codemirror/lang-python";
import { rustLanguage } from "@codemirror/lang-rust";
import { yamlLanguage } from "@codemirror/lang-yaml";
import { type Language, StreamLanguage } from "@codemirror/language";
import { csharp, kotlin } from "@codemirror/legacy-modes/mode/clike";
import { diff } from "@codemirror/legacy-modes/mode/diff";
import { dockerFile } from "@codemirror/legacy-modes/mode/dockerfile";
import { lua } from "@codemirror/legacy-modes/mode/lua";
import { ruby } from "@codemirror/legacy-modes/mode/ruby";
import { shell } from "@codemirror/legacy-modes/mode/shell";
import { standardSQL } from "@codemirror/legacy-modes/mode/sql";
import { swift } from "@codemirror/legacy-modes/mode/swift";
import { toml } from "@codemirror/legacy-modes/mode/toml";
import { classHighlighter, highlightCode } from "@lezer/highlight";
import { type ComponentChild, h } from "preact";

/** Parsing more at once would hold up a frame. */
const LONGEST_COLOURED = 20_000;

/** By file extension, file name, or a code block's label. */
const LANGUAGES: [string, Language][] = [
  ["c h cc cpp cxx hpp c++", cppLanguage],
  ["css", cssLanguage],
  ["go", goLanguage],
  ["html htm xml svg vue svelte", htmlLanguage],
  ["java", javaLanguage],
  ["js jsx mjs cjs javascript", jsxLanguage],
  ["ts mts cts typescript", typescriptLanguage],
  ["tsx", tsxLanguage],
  ["json jsonc", jsonLanguage],
  ["md markdown", markdownLanguage],
  ["py pyi python", pythonLanguage],
  ["rs rust", rustLanguage],
  ["yml yaml", yamlLanguage],
  ["cs csharp", StreamLanguage.define(csharp)],
  ["kt kts kotlin", StreamLanguage.define(kotlin)],
  ["diff patch", StreamLanguage.define(diff)],
  ["dockerfile containerfile", StreamLanguage.define(dockerFile)],
  ["lua", StreamLanguage.define(lua)],
  ["rb ruby", StreamLanguage.define(ruby)],
  ["sh bash zsh shell makefile", StreamLanguage.define(shell)],
  ["sql", StreamLanguage.define(standardSQL)],
  ["swift", StreamLanguage.define(swift)],
  ["toml ini", StreamLanguage.define(toml)],
];

export function languageOf(name: string): Language | undefined {
  const ending = name.toLowerCase().split(/[./]/).at(-1) ?? "";
  return LANGUAGES.find(([names]) => names.split(" ").includes(ending))?.[1];
}

export function colour(code: string, name: string): ComponentChild[] {
  const language = code.length <= LONGEST_COLOURED && languageOf(name);
  if (!language) return [code];
  const parts: ComponentChild[] = [];
  const put = (text: string, classes: string) =>
    parts.push(classes ? h("span", { class: classes }, text) : text);
  highlightCode(code, language.parser.parse(code), classHighlighter, put, () => parts.push("\n"));
  return parts;
}
