// xterm.js finds the cell under the pointer as if nothing were scaled, but a canvas zooms.

let screen: HTMLElement | null = null;

function unscale(event: MouseEvent): void {
  // A selection goes on outside the terminal in which it began.
  if (event.type === "mousedown" || (event.type === "mousemove" && event.buttons === 0))
    screen = event.target instanceof Element ? event.target.closest(".xterm-screen") : null;
  if (!screen?.offsetWidth) return;
  const { left, top, width } = screen.getBoundingClientRect();
  const scale = width / screen.offsetWidth;
  Object.defineProperties(event, {
    clientX: { value: left + (event.clientX - left) / scale },
    clientY: { value: top + (event.clientY - top) / scale },
  });
}

export function unscaleTerminalPointer(): void {
  for (const type of ["mousedown", "mousemove", "mouseup"] as const) addEventListener(type, unscale, true);
}
