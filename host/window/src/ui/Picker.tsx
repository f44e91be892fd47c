import fuzzysort from "fuzzysort";
import { Search } from "lucide";
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { closeDialog, Dialog } from "./dialog.tsx";
import { Icon } from "./Icon.tsx";
import type { Item } from "./menu.tsx";
import { attempt } from "./toasts.tsx";

const MOST_SHOWN = 60;

function search(items: Item[], query: string): { item: Item; label: ComponentChildren }[] {
  if (!query) return items.slice(0, MOST_SHOWN).map((item) => ({ item, label: item.label }));
  const found = fuzzysort.go(query, items, { key: "label", limit: MOST_SHOWN, threshold: 0 });
  return found.map((result) => ({
    item: result.obj,
    label: result.highlight((text) => <mark>{text}</mark>),
  }));
}

interface Props {
  label: string;
  items?: Item[];
  children?: ComponentChildren;
}

/** A list to search by typing. Its children say why it has no items, or not all. */
export function Picker({ label, items, children }: Props): VNode {
  const [query, setQuery] = useState("");
  const [at, setAt] = useState(0);
  const list = useRef<HTMLUListElement>(null);
  const found = useMemo(() => search(items ?? [], query.trim()), [items, query]);
  useLayoutEffect(() => void list.current?.children[at]?.scrollIntoView({ block: "nearest" }), [at, found]);

  function choose(item?: Item): void {
    if (!item) return;
    closeDialog();
    void attempt(item.run);
  }

  function press(event: KeyboardEvent): void {
    const step = { ArrowDown: 1, ArrowUp: found.length - 1 }[event.key];
    if (event.isComposing || (step === undefined && event.key !== "Enter")) return;
    event.preventDefault();
    if (step === undefined) choose(found[at]?.item);
    else setAt((at + step) % (found.length || 1));
  }

  return (
    <Dialog label={label} kind="picker">
      <header>
        <Icon of={Search} />
        <input
          role="combobox"
          aria-label={label}
          aria-expanded="true"
          aria-controls="picker-options"
          aria-activedescendant={`picker-option-${at}`}
          placeholder={`${label}…`}
          spellcheck={false}
          onKeyDown={press}
          onInput={(event) => {
            setQuery(event.currentTarget.value);
            setAt(0);
          }}
        />
      </header>
      <ul id="picker-options" role="listbox" aria-label="Matches" ref={list}>
        {found.map(({ item, label }, index) => (
          <li
            id={`picker-option-${index}`}
            role="option"
            aria-selected={index === at}
            onPointerMove={() => setAt(index)}
            onClick={() => choose(item)}
          >
            <Icon of={item.icon ?? []} />
            <span>{label}</span>
            {item.hint && <small>{item.hint}</small>}
          </li>
        ))}
      </ul>
      {items && found.length === 0 && <p class="note">Nothing matches.</p>}
      {children}
    </Dialog>
  );
}
