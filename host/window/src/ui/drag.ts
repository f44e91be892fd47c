/** A press that moves less is a click. */
const SLACK = 3;

interface Gesture {
  move(dx: number, dy: number, event: PointerEvent): void;
  /** Not kept if Escape was pressed, or the pointer never moved. */
  end(isKept: boolean): void;
}

export function drag(start: PointerEvent, gesture: Gesture): void {
  if (start.button !== 0) return;
  const handle = start.currentTarget as HTMLElement;
  const listening = new AbortController();
  const options = { signal: listening.signal, capture: true };
  let hasMoved = false;

  function end(isKept: boolean): void {
    listening.abort();
    document.body.classList.remove("dragging");
    gesture.end(isKept && hasMoved);
  }

  function move(event: PointerEvent): void {
    const [dx, dy] = [event.clientX - start.clientX, event.clientY - start.clientY];
    if (!hasMoved && Math.hypot(dx, dy) < SLACK) return;
    if (!hasMoved && handle.isConnected) handle.setPointerCapture(event.pointerId);
    hasMoved = true;
    document.body.classList.add("dragging");
    gesture.move(dx, dy, event);
  }

  function escape(event: KeyboardEvent): void {
    if (event.key !== "Escape") return;
    event.stopPropagation();
    end(false);
  }

  addEventListener("pointermove", move, options);
  addEventListener("pointerup", () => end(true), options);
  addEventListener("pointercancel", () => end(false), options);
  addEventListener("keydown", escape, options);
}
