import { closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import {
  bracketMatching,
  foldGutter,
  foldKeymap,
  indentOnInput,
  indentUnit,
  syntaxHighlighting,
} from "@codemirror/language";
import { highlightSelectionMatches, search, searchKeymap } from "@codemirror/search";
import { EditorState, type Extension } from "@codemirror/state";
import {
  drawSelection,
  EditorView,
  highlightActiveLine,
  highlightActiveLineGutter,
  highlightSpecialChars,
  keymap,
  lineNumbers,
  rectangularSelection,
} from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import { nonce } from "../../csp.ts";
import { languageOf } from "../../ui/languages.ts";

const COMMON: Extension = [
  EditorView.cspNonce.of(nonce),
  EditorState.lineSeparator.of("\n"),
  EditorView.clipboardInputFilter.of((text) => text.replaceAll("\r\n", "\n")),
  EditorState.allowMultipleSelections.of(true),
  lineNumbers(),
  foldGutter(),
  highlightActiveLine(),
  highlightActiveLineGutter(),
  highlightSpecialChars(),
  highlightSelectionMatches(),
  drawSelection(),
  rectangularSelection(),
  history(),
  indentOnInput(),
  bracketMatching(),
  closeBrackets(),
  search({ top: true }),
  syntaxHighlighting(classHighlighter),
  keymap.of([
    ...closeBracketsKeymap,
    ...defaultKeymap,
    ...searchKeymap,
    ...historyKeymap,
    ...foldKeymap,
    indentWithTab,
  ]),
];

export function setupFor(path: string, text: string, isWritable: boolean): Extension {
  const language = languageOf(/^#!.*sh\b/.test(text) ? "sh" : path);
  return [
    COMMON,
    language ?? [],
    indentUnit.of(text.match(/^(\t| {2}| {4})(?=\S)/m)?.[0] ?? "  "),
    EditorState.readOnly.of(!isWritable),
    EditorView.contentAttributes.of({ "aria-label": path, "data-first-focus": "" }),
    /\.(md|txt)$/.test(path) ? EditorView.lineWrapping : [],
  ];
}
