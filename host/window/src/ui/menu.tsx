import { signal } from "@preact/signals";
import { Check, type IconNode } from "lucide";
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Icon } from "./Icon.tsx";
import { rove } from "./keys.ts";
import { attempt } from "./toasts.tsx";

export interface Item {
  label: string;
  icon?: IconNode;
  hint?: string;
  checked?: boolean;
  disabled?: boolean;
  danger?: boolean;
  run(): unknown;
}

export type Entry = Item | "line";

interface Opened {
  entries: Entry[];
  anchor: DOMRect;
  opener: Element | null;
}

const MARGIN = 8;

const opened = signal<Opened | undefined>(undefined);

/** At the pointer for a right click, and otherwise under what was pressed. */
export function openMenu(from: Event | Element, entries: Entry[]): void {
  const element = from instanceof Event ? (from.currentTarget as Element) : from;
  const isAtPointer = from instanceof MouseEvent && from.type === "contextmenu";
  if (from instanceof Event) from.preventDefault();
  const anchor = isAtPointer ? new DOMRect(from.clientX, from.clientY) : element.getBoundingClientRect();
  opened.value = { entries, anchor, opener: opened.value?.opener ?? document.activeElement };
}

function Menu({ entries, anchor, opener }: Opened): VNode {
  const element = useRef<HTMLDivElement>(null);

  useLayoutEffect(() => {
    const menu = element.current as HTMLElement;
    const { width, height } = menu.getBoundingClientRect();
    const left = anchor.left + width + MARGIN > innerWidth ? anchor.right - width : anchor.left;
    const top = anchor.bottom + height + MARGIN > innerHeight ? anchor.top - height - 4 : anchor.bottom + 4;
    Object.assign(menu.style, { left: `${Math.max(left, MARGIN)}px`, top: `${Math.max(top, MARGIN)}px` });
    menu.querySelector<HTMLElement>("button:enabled")?.focus();
  }, [entries]);

  function close(event: Event): void {
    event.preventDefault();
    opened.value = undefined;
    (opener as HTMLElement | null)?.focus();
  }

  function choose(event: Event, item: Item): void {
    close(event);
    void attempt(item.run);
  }

  return (
    <div
      class="menu-backdrop"
      onPointerDown={(event) => event.target === event.currentTarget && close(event)}
      onContextMenu={(event) => event.preventDefault()}
    >
      <div
        class="menu"
        role="menu"
        ref={element}
        onKeyDown={(event) =>
          ["Escape", "Tab"].includes(event.key) ? close(event) : rove(event, "button:enabled")
        }
      >
        {entries.map((item) =>
          item === "line" ? (
            <hr />
          ) : (
            <button
              role={item.checked === undefined ? "menuitem" : "menuitemradio"}
              aria-checked={item.checked}
              class={item.danger ? "danger" : undefined}
              disabled={item.disabled}
              onPointerMove={(event) => event.currentTarget.focus()}
              onClick={(event) => choose(event, item)}
            >
              <Icon of={item.icon ?? (item.checked ? Check : [])} />
              <span>{item.label}</span>
              {item.hint && <small>{item.hint}</small>}
            </button>
          ),
        )}
      </div>
    </div>
  );
}

export function Menus(): VNode | null {
  return opened.value ? <Menu {...opened.value} /> : null;
}
