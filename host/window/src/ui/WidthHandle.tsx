import type { Signal } from "@preact/signals";
import type { VNode } from "preact";
import { drag } from "./drag.ts";
import { ARROWS } from "./keys.ts";

const KEY_STEP = 24;

interface Props {
  label: string;
  width: Signal<number>;
  edge: "left" | "right";
  least: number;
  most: number;
}

export function WidthHandle({ label, width, edge, least, most }: Props): VNode {
  const start = width.value;
  const move = (dx = 0) =>
    (width.value = Math.min(Math.max(start + (edge === "left" ? -dx : dx), least), most));
  return (
    <div
      class={`width-handle at-${edge}`}
      role="separator"
      aria-label={label}
      aria-orientation="vertical"
      aria-valuenow={start}
      aria-valuemin={least}
      aria-valuemax={most}
      tabIndex={0}
      onPointerDown={(event) => drag(event, { track: (dx) => dx, preview: move, drop: move })}
      onKeyDown={(event) => move((ARROWS[event.key]?.[0] ?? 0) * KEY_STEP)}
    />
  );
}
