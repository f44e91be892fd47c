import assert from "node:assert/strict";
import { test } from "node:test";
import * as canvas from "../../host/window/src/layout/canvas.ts";
import { DEFAULT_LAYOUT } from "../../host/window/src/layout/defaults.ts";
import * as edit from "../../host/window/src/layout/edit.ts";
import { readLayout } from "../../host/window/src/layout/read.ts";
import { insert, leaf, measure, move, remove, resize, split } from "../../host/window/src/layout/split.ts";

const pane = (id) => ({ id, panel: "host-shell" });
const branchOf = (part) => (typeof part === "string" ? leaf(pane(part)) : part);
const row = (...parts) => split("horizontal", parts.map(branchOf));
const column = (...parts) => split("vertical", parts.map(branchOf));
const SIDES = {
  left: ["horizontal", "before"],
  right: ["horizontal", "after"],
  above: ["vertical", "before"],
  below: ["vertical", "after"],
};
const at = (edge, nextTo) => ({ direction: SIDES[edge][0], side: SIDES[edge][1], nextTo });

/** As in `(a | (b / c))`. */
const drawn = (branch) =>
  branch?.children
    ? `(${branch.children.map(drawn).join(branch.direction === "horizontal" ? " | " : " / ")})`
    : (branch?.id ?? "");
const widths = (root) => [...measure(root).rects.values()].map(({ width }) => Math.round(width * 1000) / 10);

test("a new pane joins a split of its direction, and otherwise halves its neighbour", () => {
  for (const [root, place, expected] of [
    [null, at("right"), "n"],
    [branchOf("a"), at("left"), "(n | a)"],
    [branchOf("a"), at("below", "a"), "(a / n)"],
    [row("a", "b"), at("right", "a"), "(a | n | b)"],
    [row("a", "b"), at("left", "a"), "(n | a | b)"],
    [row("a", "b"), at("above", "b"), "(a | (n / b))"],
    [row("a", "b"), at("right"), "(a | b | n)"],
    [row("a", "b"), at("below"), "((a | b) / n)"],
    [row("a", column("b", "c")), at("below", "b"), "(a | (b / n / c))"],
    [row("a", column("b", "c")), at("right", "c"), "(a | (b / (c | n)))"],
  ]) {
    assert.equal(drawn(insert(root, pane("n"), place)), expected);
  }
});

test("a pane that joins gets an equal share, and the others keep their proportions", () => {
  assert.deepEqual(widths(insert(row(leaf(pane("a"), 3), "b"), pane("n"), at("right"))), [50, 16.7, 33.3]);
});

test("a split left with one child collapses into its place", () => {
  for (const [root, expected] of [
    [branchOf("x"), ""],
    [row("a", "x"), "a"],
    [row("a", "x", "b"), "(a | b)"],
    [row("a", "b"), "(a | b)"],
  ]) {
    assert.equal(drawn(remove(root, "x")), expected);
  }
  assert.deepEqual(widths(remove(row("a", { ...column("b", "x"), flex: 3 }), "x")), [25, 75]);
});

test("a pane moves beside another or to an edge, or swaps, and is never lost", () => {
  for (const [to, expected] of [
    [at("below", "b"), "(b / a / c)"],
    [at("right"), "((b / c) | a)"],
    ["c", "(c | (b / a))"],
    ["a", "(a | (b / c))"],
    [at("left", "a"), "(a | (b / c))"],
    [at("left", "closed"), "(a | (b / c))"],
  ]) {
    assert.equal(drawn(move(row("a", column("b", "c")), "a", to)), expected);
  }
});

test("a divider moves only its two neighbours, and stops short of closing either", () => {
  const root = row("a", "b", "c");
  for (const [to, expected] of [
    [0.5, [50, 16.7, 33.3]],
    [-1, [5, 61.7, 33.3]],
    [0.9, [61.7, 5, 33.3]],
  ]) {
    assert.deepEqual(widths(resize(root, measure(root).dividers[0], to)), expected);
  }
  const nested = row("a", column("b", row("c", "d")));
  const inner = measure(nested).dividers.find(({ path }) => path.length === 2);
  assert.deepEqual(widths(resize(nested, inner, 0.6)), [50, 50, 10, 40]);
});

test("a new tile goes beside its neighbour or beside all, clear of the others", () => {
  const tiles = [
    { ...pane("a"), x: 0, y: 0, width: 300, height: 200, zIndex: 1 },
    { ...pane("b"), x: 400, y: 100, width: 300, height: 200, zIndex: 5 },
  ];
  for (const [place, expected] of [
    [at("right", "a"), [724, 0]],
    [at("left", "a"), [-584, 0]],
    [at("left", "b"), [-584, 100]],
    [at("below", "a"), [0, 324]],
    [at("above", "b"), [400, -324]],
    [at("below"), [0, 324]],
  ]) {
    const { x, y, zIndex } = canvas.insert(tiles, pane("n"), place).at(-1);
    assert.deepEqual([x, y, zIndex], [...expected, 6]);
  }
});

test("a tile stretches by any edge, down to a least size", () => {
  for (const [edges, dx, dy, expected] of [
    ["se", 10, 20, [0, 0, 410, 320]],
    ["n", 10, 20, [0, 20, 400, 280]],
    ["nw", 999, 999, [160, 160, 240, 140]],
  ]) {
    assert.deepEqual(
      Object.values(canvas.stretch({ x: 0, y: 0, width: 400, height: 300 }, edges, dx, dy)),
      expected,
    );
  }
});

test("the viewport zooms about a point, fits all tiles, and pans no further than it must", () => {
  const screen = { width: 1048, height: 648 };
  assert.deepEqual(canvas.zoomAt(canvas.HOME, 100, 50, 20), { x: -50, y: -20, zoom: 2 });
  assert.deepEqual(canvas.fit([{ x: 100, y: 0, width: 2000, height: 400 }], screen), {
    x: -26,
    y: 224,
    zoom: 0.5,
  });
  for (const [x, width, expected] of [
    [100, 300, 0],
    [1000, 300, -276],
    [-200, 300, 224],
    [500, 5000, -476],
  ]) {
    assert.deepEqual(canvas.reveal(canvas.HOME, { x, y: 50, width, height: 100 }, screen), {
      x: expected,
      y: 0,
      zoom: 1,
    });
  }
});

test("panes are numbered by one counter that never falls, and some are one to a tab", () => {
  const [chat] = DEFAULT_LAYOUT.tabs;
  for (const [content, expected] of [
    [{ panel: "docker-shell" }, { id: "docker-shell-4", panel: "docker-shell" }],
    [{ panel: "docker-agent" }, { id: "docker-agent-4", panel: "docker-agent", openMode: "fork" }],
    [
      { panel: "chat", openMode: "fresh" },
      { id: "chat-side-4", panel: "chat-side", openMode: "fresh" },
    ],
    [{ panel: "audit" }, { id: "audit", panel: "audit" }],
    [{ panel: "git" }, /one git pane already/],
    [{ panel: "chat", openMode: "resume" }, /one chat pane already/],
    [{ panel: "chat-side", openMode: "resume" }, /can't resume/],
    [{ panel: "editor", openMode: "fork" }, /not for editor/],
  ]) {
    const add = () => edit.addPane(DEFAULT_LAYOUT, chat, content, at("right"))[1];
    if (expected instanceof RegExp) assert.throws(add, expected);
    else assert.deepEqual(add(), expected);
  }
  const [added, { id }] = edit.addPane(DEFAULT_LAYOUT, chat, { panel: "host-shell" }, at("right"));
  assert.equal(edit.removePane(added, added.tabs[0], id).nextPane, 5);
  assert.equal(edit.replacePane(DEFAULT_LAYOUT, chat, "git", { panel: "git" })[1].id, "git");
});

test("tabs have distinct names, and there is always one", () => {
  const named = (layout, type, name) => edit.createTab(layout, type, name)[1].name;
  const [seventh] = edit.createTab(DEFAULT_LAYOUT, "split", "Layout 7");
  assert.deepEqual(
    [named(seventh, "split"), named(seventh, "canvas"), named(seventh, "split", " a b ")],
    ["Layout 8", "Canvas 1", "a b"],
  );
  for (const [name, why] of [
    [" ", /blank/],
    [" Git", /already/],
    ["a\nb", /control/],
    ["x".repeat(81), /at most 80/],
  ]) {
    assert.throws(() => named(DEFAULT_LAYOUT, "split", name), why);
    assert.throws(() => edit.renameTab(DEFAULT_LAYOUT, 0, name), why);
  }
  assert.deepEqual(edit.renameTab(DEFAULT_LAYOUT, 0, "Chat"), DEFAULT_LAYOUT);
  assert.deepEqual(
    edit.moveTab(DEFAULT_LAYOUT, 0, 2).tabs.map(({ id }) => id),
    [1, 2, 0, 3, 4, 5],
  );
  assert.throws(
    () => edit.removeTab({ ...DEFAULT_LAYOUT, tabs: DEFAULT_LAYOUT.tabs.slice(0, 1) }, 0),
    /last tab/,
  );
});

test("a stored layout is used only if all of it is sound", () => {
  const [blank, tab] = edit.createTab(DEFAULT_LAYOUT, "canvas");
  const [sound] = edit.addPane(blank, tab, { panel: "git" }, at("right"));
  assert.deepEqual(readLayout(structuredClone(sound)), sound);
  assert.equal(readLayout({ format: 2 }), "newer");
  for (const damage of [
    (layout) => delete layout.format,
    (layout) => (layout.tabs = []),
    (layout) => (layout.tabs[1] = null),
    (layout) => (layout.tabs[1].name = "Chat"),
    (layout) => (layout.nextPane = 3),
    (layout) => (layout.tabs[2].root.flex = 0),
    (layout) => (layout.tabs[2].root.panel = "playground"),
    (layout) => (layout.tabs[5].root.children[0].panel = "host-shell"),
    (layout) => (layout.tabs[5].root.children[0].id = "docker-agent-2"),
    (layout) => (layout.tabs[6].tiles[0].x = "0"),
    (layout) => (layout.tabs[6].viewport.zoom = 0),
  ]) {
    const layout = structuredClone(sound);
    damage(layout);
    assert.equal(readLayout(layout), "damaged", String(damage));
  }
});
