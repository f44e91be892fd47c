// The tree of a split tab.

import {
  type Branch,
  type Direction,
  type Leaf,
  type Pane,
  paneOf,
  type Placement,
  type Rect,
  type Split,
} from "./model.ts";

/** Of an equal share. */
const LEAST_FLEX = 0.15;

/** The line after child `index` of the split that `path` leads to. Lengths are fractions of the tab. */
export interface Divider {
  path: number[];
  index: number;
  direction: Direction;
  area: Rect;
  at: number;
}

export const leaf = (pane: Pane, flex = 1): Leaf => ({ type: "leaf", ...paneOf(pane), flex });

export const split = (direction: Direction, children: Branch[], flex = 1): Split => ({
  type: "split",
  direction,
  children,
  flex,
});

const total = (branches: Branch[]): number => branches.reduce((sum, branch) => sum + branch.flex, 0);

export function leaves(branch: Branch | null): Leaf[] {
  if (!branch) return [];
  return branch.type === "leaf" ? [branch] : branch.children.flatMap(leaves);
}

function join(parent: Split, pane: Pane, index: number): Split {
  const share = total(parent.children) / parent.children.length;
  return { ...parent, children: parent.children.toSpliced(index, 0, leaf(pane, share)) };
}

function halve(branch: Branch, pane: Pane, { direction, side }: Placement): Split {
  const halves = [{ ...branch, flex: 1 }, leaf(pane)];
  return split(direction, side === "after" ? halves : halves.reverse(), branch.flex);
}

function insertBeside(branch: Branch, pane: Pane, placement: Placement): Branch {
  if (branch.type === "leaf") return branch.id === placement.nextTo ? halve(branch, pane, placement) : branch;
  const index = branch.children.findIndex((child) => child.type === "leaf" && child.id === placement.nextTo);
  if (index >= 0 && branch.direction === placement.direction) {
    return join(branch, pane, placement.side === "after" ? index + 1 : index);
  }
  return { ...branch, children: branch.children.map((child) => insertBeside(child, pane, placement)) };
}

export function insert(root: Branch | null, pane: Pane, placement: Placement): Branch {
  if (!root) return leaf(pane);
  if (placement.nextTo) return insertBeside(root, pane, placement);
  if (root.type === "leaf" || root.direction !== placement.direction) return halve(root, pane, placement);
  return join(root, pane, placement.side === "after" ? root.children.length : 0);
}

export function remove(branch: Branch | null, id: string): Branch | null {
  if (!branch || branch.type === "leaf") return branch?.id === id ? null : branch;
  const children = branch.children.flatMap((child) => remove(child, id) ?? []);
  const [first, second] = children;
  if (!first) return null;
  return second ? { ...branch, children } : { ...first, flex: branch.flex };
}

export function mapLeaves(branch: Branch, change: (pane: Pane) => Pane): Branch {
  if (branch.type === "leaf") return leaf(change(branch), branch.flex);
  return { ...branch, children: branch.children.map((child) => mapLeaves(child, change)) };
}

/** Moves a pane to a place, or swaps it with the pane that an id names. */
export function move(root: Branch, id: string, to: Placement | string): Branch {
  const find = (wanted?: string) => leaves(root).find((pane) => pane.id === wanted);
  const targetId = typeof to === "string" ? to : to.nextTo;
  const [moved, target] = [find(id), find(targetId)];
  if (!moved || moved === target || (targetId && !target)) return root;
  if (typeof to !== "string") return insert(remove(root, id), moved, to);
  return mapLeaves(root, (pane) => (pane === target ? moved : pane === moved && target ? target : pane));
}

/** Puts a divider at a fraction of the tab's width or height. */
export function resize(branch: Branch, divider: Divider, at: number, depth = 0): Branch {
  if (branch.type === "leaf") return branch;
  const { path, index, area } = divider;
  if (depth < path.length) {
    const within = (child: Branch, n: number) =>
      n === path[depth] ? resize(child, divider, at, depth + 1) : child;
    return { ...branch, children: branch.children.map(within) };
  }
  const [before, after] = branch.children.slice(index);
  if (!before || !after) return branch;
  const fraction =
    branch.direction === "horizontal" ? (at - area.x) / area.width : (at - area.y) / area.height;
  const [whole, pair] = [total(branch.children), before.flex + after.flex];
  const least = Math.min((LEAST_FLEX * whole) / branch.children.length, pair / 2);
  const wanted = fraction * whole - total(branch.children.slice(0, index));
  const flex = Math.min(Math.max(wanted, least), pair - least);
  const children = branch.children.toSpliced(index, 2, { ...before, flex }, { ...after, flex: pair - flex });
  return { ...branch, children };
}

/** Each pane's share of the tab. Panes are drawn from this as a flat list, so that moving one doesn't remount it. */
export function measure(root: Branch | null): { rects: Map<string, Rect>; dividers: Divider[] } {
  const rects = new Map<string, Rect>();
  const dividers: Divider[] = [];
  const visit = (branch: Branch, area: Rect, path: number[]): void => {
    if (branch.type === "leaf") return void rects.set(branch.id, area);
    const { direction, children } = branch;
    const [start, length] =
      direction === "horizontal" ? (["x", "width"] as const) : (["y", "height"] as const);
    let at = area[start];
    children.forEach((child, index) => {
      const size = (area[length] * child.flex) / total(children);
      visit(child, { ...area, [start]: at, [length]: size }, [...path, index]);
      at += size;
      if (index < children.length - 1) dividers.push({ path, index, direction, area, at });
    });
  };
  if (root) visit(root, { x: 0, y: 0, width: 1, height: 1 }, []);
  return { rects, dividers };
}
