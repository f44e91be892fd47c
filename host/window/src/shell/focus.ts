const FIRST = "[data-first-focus], .xterm-helper-textarea, [role=treeitem][tabindex='0']";
const LOADING = ".state.loading";

/** A pane that is still loading holds the focus itself, and passes it on when its content comes. */
function focusWithin(pane: HTMLElement): void {
  const first = pane.querySelector<HTMLElement>(FIRST);
  (first ?? pane).focus({ preventScroll: true });
  if (first || !pane.querySelector(LOADING)) return;
  const observer = new MutationObserver(() => {
    observer.disconnect();
    if (document.activeElement === pane) focusWithin(pane);
  });
  observer.observe(pane, { childList: true, subtree: true });
}

/** Only the user's own actions call this. A step that took the focus would send their typing elsewhere. */
export function focusPane(id: string | undefined): void {
  // The pane may not be in the page until the change that made it has been drawn.
  setTimeout(() => {
    const pane = [...document.querySelectorAll<HTMLElement>(`[data-pane="${id}"]`)].find(
      (pane) => !pane.closest("[inert]"),
    );
    if (pane && !document.querySelector("dialog, [role=menu]")) focusWithin(pane);
  });
}
