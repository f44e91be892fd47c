// An xterm.js terminal, set up to show one that lives in tmux.

import { effect } from "@preact/signals";
import { FitAddon } from "@xterm/addon-fit";
import { Unicode11Addon } from "@xterm/addon-unicode11";
import { WebLinksAddon } from "@xterm/addon-web-links";
import { type IFunctionIdentifier, type ITheme, Terminal } from "@xterm/xterm";
import { isDark } from "../../state/theme.ts";

export interface Size {
  cols: number;
  rows: number;
}

const NAMES = ["Black", "Red", "Green", "Yellow", "Blue", "Magenta", "Cyan", "White"];

function palette(normal: string, bright: string): ITheme {
  const [normals, brights] = [normal.split(" "), bright.split(" ")];
  const pairs = NAMES.flatMap((name, n) => [
    [name.toLowerCase(), normals[n]],
    [`bright${name}`, brights[n]],
  ]);
  return Object.fromEntries(pairs) as ITheme;
}

const DARK: ITheme = {
  ...palette(
    "#3b404b #f2777f #74c98b #e5bd6b #7fa8f7 #c79bf2 #62c5cf #c5c9d2",
    "#7b8290 #ff969c #95e0a8 #f5d48c #a3c1ff #dab8ff #8adbe3 #f4f5f7",
  ),
  background: "#17191e",
  foreground: "#dfe2e8",
  cursor: "#dfe2e8",
  cursorAccent: "#17191e",
  selectionBackground: "#7fa8f750",
};

const LIGHT: ITheme = {
  ...palette(
    "#1d2129 #c62f3b #1b7a3d #8a5d00 #2a5bd7 #8242c4 #0c7480 #737a88",
    "#5d6472 #a8202b #136330 #6f4b00 #1d47b3 #6a2fa8 #085e68 #8d94a1",
  ),
  background: "#ffffff",
  foreground: "#1d2129",
  cursor: "#1d2129",
  cursorAccent: "#ffffff",
  selectionBackground: "#2a5bd738",
};

const QUERIES: IFunctionIdentifier[] = [
  { final: "c" },
  { prefix: ">", final: "c" },
  { final: "n" },
  { prefix: "?", final: "n" },
  { prefix: ">", final: "q" },
  { intermediates: "$", final: "p" },
  { prefix: "?", intermediates: "$", final: "p" },
];
const COLOUR_COMMANDS = [4, 10, 11, 12];

/** tmux has answered them already, and a second answer would arrive as typing. */
function ignoreQueries({ parser }: Terminal): void {
  for (const query of QUERIES) parser.registerCsiHandler(query, () => true);
  for (const command of COLOUR_COMMANDS) parser.registerOscHandler(command, (data) => data.includes("?"));
  parser.registerDcsHandler({ intermediates: "$", final: "q" }, () => true);
}

function openLink(event: MouseEvent, address: string): void {
  if (event.ctrlKey || event.metaKey) open(address, "_blank", "noopener,noreferrer");
}

export class Screen {
  readonly xterm = new Terminal({
    allowProposedApi: true,
    fontFamily: getComputedStyle(document.documentElement).getPropertyValue("--mono"),
    fontSize: 13,
    lineHeight: 1.1,
    scrollback: 10_000,
  });
  readonly #fit = new FitAddon();
  readonly #stopTheming: () => void;

  constructor() {
    const { xterm } = this;
    for (const addon of [this.#fit, new Unicode11Addon(), new WebLinksAddon(openLink)])
      xterm.loadAddon(addon);
    xterm.unicode.activeVersion = "11";
    ignoreQueries(xterm);
    this.#stopTheming = effect(() => {
      xterm.options.theme = isDark.value ? DARK : LIGHT;
      // Most programs choose their colours for a dark background.
      xterm.options.minimumContrastRatio = isDark.value ? 1 : 3;
    });
  }

  mount(parent: HTMLElement): void {
    if (this.xterm.element) parent.append(this.xterm.element);
    else this.xterm.open(parent);
  }

  /** What its pane has room for. */
  get room(): Size | undefined {
    const size = this.#fit.proposeDimensions();
    return size && size.cols > 2 && size.rows > 1 ? size : undefined;
  }

  /** After the output that came before it, which xterm.js may not have read yet. */
  reset({ cols, rows }: Size): void {
    this.xterm.write("\x1bc", () => {
      this.xterm.reset();
      this.xterm.resize(cols, rows);
    });
  }

  dispose(): void {
    this.#stopTheming();
    this.xterm.dispose();
  }
}
