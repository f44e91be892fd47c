// Checks a stored layout, which the daemon keeps without looking at it.

import { DIRECTIONS, OPEN_MODES, PANELS } from "../daemon/types.ts";
import { allPanes, panesOf } from "./edit.ts";
import { FORMAT, hasSession, type Layout, type Panel } from "./model.ts";

type Fields = Record<string, unknown>;

const isObject = (value: unknown): value is Fields => typeof value === "object" && value !== null;
const isNumber = (value: unknown): value is number => Number.isFinite(value);
const isPositive = (value: unknown): boolean => isNumber(value) && value > 0;
const isCount = (value: unknown): boolean => Number.isSafeInteger(value) && Number(value) >= 0;
const isAmong = (choices: readonly unknown[], value: unknown): boolean => choices.includes(value);
const areDistinct = (values: unknown[]): boolean => new Set(values).size === values.length;
const isListOf = (check: (item: Fields) => boolean, value: unknown, least: number): boolean =>
  Array.isArray(value) && value.length >= least && value.every((item) => isObject(item) && check(item));

/** The bridge trusts a pane's id to say what it is. */
function isPane({ id, panel, openMode }: Fields): boolean {
  if (!isAmong(PANELS, panel) || !isAmong([...OPEN_MODES, undefined], openMode) || typeof id !== "string")
    return false;
  return hasSession(panel as Panel) ? new RegExp(`^${panel}-\\d+$`).test(id) : id === panel;
}

function isBranch(branch: Fields): boolean {
  if (!isPositive(branch.flex)) return false;
  if (branch.type === "leaf") return isPane(branch);
  return (
    branch.type === "split" && isAmong(DIRECTIONS, branch.direction) && isListOf(isBranch, branch.children, 1)
  );
}

const isTile = (tile: Fields): boolean =>
  isPane(tile) &&
  [tile.x, tile.y, tile.zIndex].every(isNumber) &&
  [tile.width, tile.height].every(isPositive);

function isTab({ type, id, name, root, tiles, viewport }: Fields): boolean {
  if (!isCount(id) || typeof name !== "string") return false;
  if (type === "split") return root === null || (isObject(root) && isBranch(root));
  const hasViewport =
    isObject(viewport) && [viewport.x, viewport.y].every(isNumber) && isPositive(viewport.zoom);
  return type === "canvas" && hasViewport && isListOf(isTile, tiles, 0);
}

function isConsistent(layout: Layout): boolean {
  const { tabs, nextTab, nextPane } = layout;
  const numbered = allPanes(layout).flatMap((pane) => (hasSession(pane.panel) ? pane.id : []));
  return (
    [tabs.map((tab) => tab.id), tabs.map((tab) => tab.name), numbered].every(areDistinct) &&
    tabs.every((tab) => tab.id < nextTab && areDistinct(panesOf(tab).map((pane) => pane.id))) &&
    numbered.every((id) => Number(id.split("-").at(-1)) < nextPane)
  );
}

export function readLayout(stored: unknown): Layout | "newer" | "damaged" {
  if (!isObject(stored)) return "damaged";
  if (isNumber(stored.format) && stored.format > FORMAT) return "newer";
  const hasShape =
    stored.format === FORMAT &&
    [stored.nextTab, stored.nextPane].every(isCount) &&
    isListOf(isTab, stored.tabs, 1);
  const layout = stored as unknown as Layout;
  return hasShape && isConsistent(layout) ? layout : "damaged";
}
