/** A press that moves less is a click. */
const SLACK = 3;

interface Gesture<T> {
  /** What a drop at the pointer's position would mean. */
  track(dx: number, dy: number, event: PointerEvent): T | undefined;
  /** Shows what `track` gave. It gets `undefined` when the drag ends. */
  preview(value: NoInfer<T> | undefined): void;
  /** It isn't called if Escape was pressed, or the pointer never moved. */
  drop(value: NoInfer<T>): void;
}

export function drag<T>(start: PointerEvent, gesture: Gesture<T>): void {
  if (start.button !== 0) return;
  const handle = start.currentTarget as HTMLElement;
  const listening = new AbortController();
  const options = { signal: listening.signal, capture: true };
  let hasMoved = false;
  let value: T | undefined;

  function end(isKept: boolean): void {
    listening.abort();
    document.body.classList.remove("dragging");
    gesture.preview(undefined);
    if (isKept && value !== undefined) gesture.drop(value);
  }

  function move(event: PointerEvent): void {
    const [dx, dy] = [event.clientX - start.clientX, event.clientY - start.clientY];
    if (!hasMoved && Math.hypot(dx, dy) < SLACK) return;
    if (!hasMoved && handle.isConnected) handle.setPointerCapture(event.pointerId);
    hasMoved = true;
    document.body.classList.add("dragging");
    value = gesture.track(dx, dy, event);
    gesture.preview(value);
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
