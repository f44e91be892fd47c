const FIRST = "[data-first-focus], .xterm-helper-textarea, [role=treeitem][tabindex='0']";

/** Only the user's own actions call this. A step that took the focus would send their typing elsewhere. */
export function focusPane(id: string | undefined): void {
  // The pane may not be in the page until the change that made it has been drawn.
  setTimeout(() => {
    const pane = [...document.querySelectorAll<HTMLElement>(`[data-pane="${id}"]`)].find(
      (pane) => !pane.closest("[inert]"),
    );
    if (!document.querySelector("dialog"))
      (pane?.querySelector<HTMLElement>(FIRST) ?? pane)?.focus({ preventScroll: true });
  });
}
