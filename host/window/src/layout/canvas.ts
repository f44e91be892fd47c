// The tiles of a canvas tab.

import { type Pane, paneOf, type Placement, type Rect, type Tile, type Viewport } from "./model.ts";

export interface Size {
  width: number;
  height: number;
}

const GAP = 24;
const NEW_TILE: Size = { width: 560, height: 400 };
const LEAST_TILE: Size = { width: 240, height: 140 };
export const HOME: Viewport = { x: 0, y: 0, zoom: 1 };

const clampZoom = (zoom: number): number => Math.min(Math.max(zoom, 0.2), 2);

const overlap = (a: Rect, b: Rect): boolean =>
  a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

const top = (tiles: Tile[]): number => Math.max(0, ...tiles.map((tile) => tile.zIndex));

function bounds(rects: Rect[]): Rect {
  const [x, y] = [Math.min(...rects.map((rect) => rect.x)), Math.min(...rects.map((rect) => rect.y))];
  const width = Math.max(...rects.map((rect) => rect.x + rect.width)) - x;
  return { x, y, width, height: Math.max(...rects.map((rect) => rect.y + rect.height)) - y };
}

function freeRect(tiles: Tile[], { nextTo, direction, side }: Placement): Rect {
  if (tiles.length === 0) return { x: GAP, y: GAP, ...NEW_TILE };
  const anchor = tiles.find((tile) => tile.id === nextTo) ?? bounds(tiles);
  const [start, length] = direction === "horizontal" ? (["x", "width"] as const) : (["y", "height"] as const);
  const rect = { x: anchor.x, y: anchor.y, ...NEW_TILE };
  for (let passed: Rect | undefined = anchor; passed; passed = tiles.find((tile) => overlap(tile, rect))) {
    rect[start] =
      side === "after" ? passed[start] + passed[length] + GAP : passed[start] - rect[length] - GAP;
  }
  return rect;
}

export function insert(tiles: Tile[], pane: Pane, placement: Placement): Tile[] {
  return [...tiles, { ...paneOf(pane), ...freeRect(tiles, placement), zIndex: top(tiles) + 1 }];
}

export function replace(tiles: Tile[], id: string, pane: Pane): Tile[] {
  return tiles.map((tile) => {
    const { x, y, width, height, zIndex } = tile;
    return tile.id === id ? { ...paneOf(pane), x, y, width, height, zIndex } : tile;
  });
}

/** Gives a tile a new rectangle, above the others. */
export function put(tiles: Tile[], id: string, { x, y, width, height }: Rect): Tile[] {
  const zIndex = top(tiles.filter((tile) => tile.id !== id)) + 1;
  const rect = { x: Math.round(x), y: Math.round(y), width: Math.round(width), height: Math.round(height) };
  return tiles.map((tile) => (tile.id === id ? { ...tile, ...rect, zIndex } : tile));
}

export function isOnTop(tiles: Tile[], tile: Tile): boolean {
  return tiles.every((other) => other === tile || other.zIndex < tile.zIndex || !overlap(other, tile));
}

/** Drags the edges that `edges` names by the compass, such as `se`. */
export function stretch(rect: Rect, edges: string, dx: number, dy: number): Rect {
  const grow = (less: string, more: string, by: number) =>
    edges.includes(more) ? by : edges.includes(less) ? -by : 0;
  const width = Math.max(rect.width + grow("w", "e", dx), LEAST_TILE.width);
  const height = Math.max(rect.height + grow("n", "s", dy), LEAST_TILE.height);
  const x = edges.includes("w") ? rect.x + rect.width - width : rect.x;
  return { x, y: edges.includes("n") ? rect.y + rect.height - height : rect.y, width, height };
}

/** Keeps the point (x, y) of the screen where it is. */
export function zoomAt(viewport: Viewport, factor: number, x: number, y: number): Viewport {
  const zoom = clampZoom(viewport.zoom * factor);
  const ratio = zoom / viewport.zoom;
  return { x: x - (x - viewport.x) * ratio, y: y - (y - viewport.y) * ratio, zoom };
}

export function fit(tiles: Tile[], screen: Size): Viewport {
  if (tiles.length === 0) return HOME;
  const all = bounds(tiles);
  const zoom = clampZoom(
    Math.min(1, (screen.width - 2 * GAP) / all.width, (screen.height - 2 * GAP) / all.height),
  );
  const x = Math.round((screen.width - all.width * zoom) / 2 - all.x * zoom);
  return { x, y: Math.round((screen.height - all.height * zoom) / 2 - all.y * zoom), zoom };
}

/** Pans as little as brings the rectangle into view. If it is too large, its top left corner wins. */
export function reveal(viewport: Viewport, rect: Rect, screen: Size): Viewport {
  const { zoom } = viewport;
  const pan = (origin: number, start: number, length: number, room: number) =>
    Math.round(Math.max(Math.min(origin, room - GAP - (start + length) * zoom), GAP - start * zoom));
  return {
    x: pan(viewport.x, rect.x, rect.width, screen.width),
    y: pan(viewport.y, rect.y, rect.height, screen.height),
    zoom,
  };
}
