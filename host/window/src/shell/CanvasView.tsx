import { Minus, Plus, Scan } from "lucide";
import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { fit, isOnTop, put, reveal, type Size, stretch, zoomAt } from "../layout/canvas.ts";
import type { CanvasTab, Rect, Tile, Viewport } from "../layout/model.ts";
import { drag } from "../ui/drag.ts";
import { IconButton } from "../ui/Icon.tsx";
import { ARROWS } from "../ui/keys.ts";
import { inFixedOrder, PaneFrame, type TabProps } from "./PaneFrame.tsx";

const GRIPS = ["n", "e", "s", "w", "ne", "se", "sw", "nw"];
const KEY_STEP = 24;
const GRID = 24;
const ZOOM_STEP = 1.25;
/** A wheel has no end, so its pan is saved once it rests. */
const WHEEL_REST_MS = 200;

const shift = <T extends { x: number; y: number }>(point: T, dx: number, dy: number): T => ({
  ...point,
  x: point.x + dx,
  y: point.y + dy,
});

export function CanvasView(props: TabProps<CanvasTab>): VNode {
  const { workspace, tab, isOpen } = props;
  const element = useRef<HTMLDivElement>(null);
  const wheeling = useRef<{ rest: number; viewport: Viewport } | undefined>(undefined);
  const [panned, setPanned] = useState<Viewport | undefined>(undefined);
  const [carried, setCarried] = useState<Tile | undefined>(undefined);
  const viewport = panned ?? tab.viewport;
  const tiles = carried ? put(tab.tiles, carried.id, carried) : tab.tiles;
  const maximized = workspace.maximizedIn(tab);
  const screen = (): Size => (element.current as HTMLElement).getBoundingClientRect();

  /** On the tab as it is now, which a step may have changed during a gesture. */
  function change(changed: (now: CanvasTab) => Partial<CanvasTab>): void {
    const now = workspace.stored.layout.value?.tabs.find((other) => other.id === tab.id);
    if (now?.type === "canvas") workspace.changeTab({ ...now, ...changed(now) });
  }

  const place = (id: string, rect: Rect) => change((now) => ({ tiles: put(now.tiles, id, rect) }));

  function look(viewport: Viewport): void {
    setPanned(undefined);
    change(() => ({ viewport }));
  }

  const sought = isOpen ? tab.tiles.find((tile) => tile.id === workspace.sought.value) : undefined;
  useLayoutEffect(() => {
    if (!sought) return;
    workspace.sought.value = undefined;
    change((now) => ({
      viewport: reveal(now.viewport, sought, screen()),
      tiles: put(now.tiles, sought.id, sought),
    }));
  }, [sought]);

  function carry(start: PointerEvent, tile: Tile, edges?: string): void {
    drag(start, {
      track(dx, dy) {
        const [x, y] = [dx / viewport.zoom, dy / viewport.zoom];
        return { ...tile, ...(edges ? stretch(tile, edges, x, y) : shift(tile, x, y)) };
      },
      preview: setCarried,
      drop: (rect) => place(tile.id, rect),
    });
  }

  function nudge(event: KeyboardEvent, tile: Tile): void {
    const [dx, dy] = ARROWS[event.key]?.map((by) => by * KEY_STEP) ?? [];
    if (dx === undefined || dy === undefined) return;
    place(tile.id, event.shiftKey ? stretch(tile, "se", dx, dy) : shift(tile, dx, dy));
  }

  function pan(start: PointerEvent): void {
    if (start.target !== start.currentTarget || maximized) return;
    drag(start, { track: (dx, dy) => shift(viewport, dx, dy), preview: setPanned, drop: look });
  }

  function wheel(event: WheelEvent): void {
    if (maximized || (!event.ctrlKey && event.target !== event.currentTarget)) return;
    event.preventDefault();
    event.stopPropagation();
    const { x, y } = (element.current as HTMLElement).getBoundingClientRect();
    const from = wheeling.current?.viewport ?? viewport;
    const factor = ZOOM_STEP ** Math.min(Math.max(-event.deltaY / 30, -1), 1);
    const next = event.ctrlKey
      ? zoomAt(from, factor, event.clientX - x, event.clientY - y)
      : shift(from, -event.deltaX, -event.deltaY);
    setPanned(next);
    clearTimeout(wheeling.current?.rest);
    const rest = setTimeout(() => {
      wheeling.current = undefined;
      look(next);
    }, WHEEL_REST_MS);
    wheeling.current = { rest, viewport: next };
  }

  function press(event: KeyboardEvent): void {
    const by = event.target === event.currentTarget && ARROWS[event.key];
    if (by) look(shift(viewport, -4 * KEY_STEP * by[0], -4 * KEY_STEP * by[1]));
  }

  const zoom = (factor: number) => look(zoomAt(viewport, factor, screen().width / 2, screen().height / 2));

  function tileOf(tile: Tile): VNode {
    const { id, x, y, width, height, zIndex } = tile;
    const raise = () => isOnTop(tiles, tile) || place(id, tile);
    const style =
      id === maximized
        ? {}
        : { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px`, zIndex };
    return (
      <div key={id} class={id === maximized ? "tile whole" : "tile"} style={style} onPointerDown={raise}>
        <PaneFrame
          {...props}
          pane={tile}
          grab={(event) => carry(event, tile)}
          nudge={(event) => nudge(event, tile)}
        />
        {!maximized &&
          GRIPS.map((edges) => (
            <div class={`grip grip-${edges}`} onPointerDown={(event) => carry(event, tile, edges)} />
          ))}
      </div>
    );
  }

  const [x, y, grid] = [Math.round(viewport.x), Math.round(viewport.y), GRID * viewport.zoom];
  return (
    <div
      class="canvas"
      ref={element}
      role="group"
      aria-label="Canvas"
      tabIndex={0}
      style={{ backgroundPosition: `${x}px ${y}px`, backgroundSize: `${grid}px ${grid}px` }}
      onPointerDown={pan}
      onWheelCapture={wheel}
      onKeyDown={press}
    >
      <div
        class={maximized ? "world whole" : "world"}
        style={{ transform: maximized ? "none" : `translate(${x}px, ${y}px) scale(${viewport.zoom})` }}
      >
        {inFixedOrder(tiles).map(tileOf)}
      </div>
      {!maximized && (
        <div class="zoom" role="toolbar" aria-label="Zoom">
          <IconButton of={Minus} label="Zoom out" onClick={() => zoom(1 / ZOOM_STEP)} />
          <button class="quiet" title="Zoom to 100%" onClick={() => zoom(1 / viewport.zoom)}>
            {Math.round(viewport.zoom * 100)}%
          </button>
          <IconButton of={Plus} label="Zoom in" onClick={() => zoom(ZOOM_STEP)} />
          <IconButton of={Scan} label="Show all tiles" onClick={() => look(fit(tiles, screen()))} />
        </div>
      )}
    </div>
  );
}
