import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Branch, Placement, Rect, SplitTab } from "../layout/model.ts";
import { type Divider, leaves, measure, move, resize } from "../layout/split.ts";
import { drag } from "../ui/drag.ts";
import { ARROWS } from "../ui/keys.ts";
import { EDGES, movePane } from "./actions.ts";
import { inFixedOrder, PaneFrame, type TabProps } from "./PaneFrame.tsx";

const WHOLE: Rect = { x: 0, y: 0, width: 1, height: 1 };
const KEY_STEP = 0.02;
/** A pane dropped further than this from each edge of another swaps with it. */
const EDGE_SHARE = 0.3;

const box = ({ x, y, width, height }: Rect) => ({
  left: `${x * 100}%`,
  top: `${y * 100}%`,
  width: `${width * 100}%`,
  height: `${height * 100}%`,
});

function dropAt(rects: Map<string, Rect>, x: number, y: number): Placement | string | undefined {
  for (const [id, rect] of rects) {
    const [left, top] = [(x - rect.x) / rect.width, (y - rect.y) / rect.height];
    const distances = { left, top, right: 1 - left, bottom: 1 - top };
    const [edge, distance] = Object.entries(distances).reduce((least, next) =>
      next[1] < least[1] ? next : least,
    );
    const { direction, side } = EDGES[edge as keyof typeof EDGES];
    if (distance >= 0) return distance < EDGE_SHARE ? { nextTo: id, direction, side } : id;
  }
  return undefined;
}

export function SplitView(props: TabProps<SplitTab>): VNode {
  const { workspace, tab } = props;
  const element = useRef<HTMLDivElement>(null);
  const [sliding, setSliding] = useState<{ divider: Divider; at: number } | undefined>(undefined);
  const [landing, setLanding] = useState<Rect | undefined>(undefined);
  const root = tab.root as Branch;
  const { rects, dividers } = measure(sliding ? resize(root, sliding.divider, sliding.at) : root);
  const maximized = workspace.maximizedIn(tab);

  function pointOf({ clientX, clientY }: PointerEvent): [number, number] {
    const { x, y, width, height } = (element.current as HTMLElement).getBoundingClientRect();
    return [(clientX - x) / width, (clientY - y) / height];
  }

  /** On the tab as it is now, which a step may have changed during the drag. */
  function place(divider: Divider, at: number): void {
    const now = workspace.tab;
    if (now.id === tab.id && now.type === "split" && now.root)
      workspace.changeTab({ ...now, root: resize(now.root, divider, at) });
  }

  function slide(start: PointerEvent, divider: Divider): void {
    drag(start, {
      track: (_dx, _dy, event) => ({
        divider,
        at: pointOf(event)[divider.direction === "horizontal" ? 0 : 1],
      }),
      preview: setSliding,
      drop: ({ at }) => place(divider, at),
    });
  }

  function carry(start: PointerEvent, id: string): void {
    drag(start, {
      track: (_dx, _dy, event) => dropAt(rects, ...pointOf(event)),
      preview(to) {
        const moved = to ? move(root, id, to) : root;
        setLanding(moved === root ? undefined : measure(moved).rects.get(id));
      },
      drop: (to) => movePane(workspace, id, to),
    });
  }

  function line(divider: Divider): VNode {
    const { direction, area, at, path, index } = divider;
    const isUpright = direction === "horizontal";
    return (
      <div
        key={[...path, index].join()}
        class={`divider ${direction}`}
        role="separator"
        aria-label="Resize the panes"
        aria-orientation={isUpright ? "vertical" : "horizontal"}
        aria-valuenow={Math.round(at * 100)}
        tabIndex={0}
        style={box(isUpright ? { ...area, x: at, width: 0 } : { ...area, y: at, height: 0 })}
        onPointerDown={(event) => slide(event, divider)}
        onKeyDown={(event) => {
          const by = ARROWS[event.key]?.[isUpright ? 0 : 1];
          if (by) place(divider, at + by * KEY_STEP);
        }}
      />
    );
  }

  return (
    <div class="splits" ref={element}>
      {inFixedOrder(leaves(root)).map((pane) => (
        <div
          key={pane.id}
          class="slot"
          style={box(pane.id === maximized ? WHOLE : (rects.get(pane.id) ?? WHOLE))}
        >
          <PaneFrame {...props} pane={pane} grab={(event) => carry(event, pane.id)} />
        </div>
      ))}
      {!maximized && dividers.map(line)}
      {landing && <div class="drop-preview" style={box(landing)} />}
    </div>
  );
}
