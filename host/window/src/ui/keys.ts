export const isMac = navigator.platform.startsWith("Mac");

/** What the system's own shortcuts begin with. */
export const COMMAND = isMac ? "⌘" : "Ctrl+";

export function isCommand(event: KeyboardEvent, letter: string): boolean {
  const isAlone = (isMac ? event.metaKey : event.ctrlKey) && !event.shiftKey && !event.altKey;
  return isAlone && event.key.toLowerCase() === letter;
}

/** Moves the focus among a list's items with the arrow keys, Home and End. Returns the item that got it. */
export function rove(event: KeyboardEvent, selector: string, axis: "x" | "y" = "y"): HTMLElement | undefined {
  if (event.altKey || event.ctrlKey || event.metaKey) return undefined;
  const items = [...(event.currentTarget as HTMLElement).querySelectorAll<HTMLElement>(selector)];
  const at = items.indexOf(document.activeElement as HTMLElement);
  const [back, forth] = axis === "x" ? ["ArrowLeft", "ArrowRight"] : ["ArrowUp", "ArrowDown"];
  const index = { [back]: Math.max(at, 0) - 1, [forth]: (at + 1) % items.length, Home: 0, End: -1 }[
    event.key
  ];
  const item = index === undefined ? undefined : items.at(index);
  if (item) event.preventDefault();
  item?.focus();
  return item;
}

export const roveButtons = (event: KeyboardEvent): void => void rove(event, "button");

/** A tab opens as soon as it gets the focus. */
export const roveTabs = (event: KeyboardEvent): void => rove(event, "[role=tab]", "x")?.click();

export const ARROWS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
