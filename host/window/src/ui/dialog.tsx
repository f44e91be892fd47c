import { signal } from "@preact/signals";
import { type ComponentChildren, Fragment, type VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Complaint } from "./states.tsx";

const opened = signal<{ key: object; dialog: VNode } | undefined>(undefined);

export function openDialog(dialog: VNode): void {
  opened.value = { key: {}, dialog };
}

export function closeDialog(): void {
  // The browser gives the focus back only to a dialog's opener if it is closed before it is removed.
  document.querySelector("dialog")?.close();
  opened.value = undefined;
}

export function Dialogs(): VNode | null {
  return opened.value ? <Fragment key={opened.value.key}>{opened.value.dialog}</Fragment> : null;
}

interface DialogProps {
  label: string;
  kind?: string;
  children: ComponentChildren;
}

export function Dialog({ label, kind, children }: DialogProps): VNode {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    element.current?.showModal();
    element.current?.querySelector("input")?.select();
  }, []);
  return (
    <dialog
      ref={element}
      class={kind}
      aria-label={label}
      onCancel={closeDialog}
      onPointerDown={(event) => event.target === event.currentTarget && closeDialog()}
    >
      {children}
    </dialog>
  );
}

interface FormProps {
  title: string;
  action: string;
  danger?: boolean;
  children: ComponentChildren;
  /** If it throws, the dialog stays and shows why. */
  submit(values: Record<string, string>): unknown;
}

export function FormDialog({ title, action, danger, children, submit }: FormProps): VNode {
  const [error, setError] = useState<unknown>(undefined);
  const [isBusy, setBusy] = useState(false);

  async function send(event: Event): Promise<void> {
    event.preventDefault();
    const own = opened.value;
    setBusy(true);
    try {
      await submit(
        Object.fromEntries(new FormData(event.target as HTMLFormElement)) as Record<string, string>,
      );
      if (opened.value === own) closeDialog();
    } catch (error) {
      setError(error);
    }
    setBusy(false);
  }

  return (
    <Dialog label={title}>
      <form onSubmit={send} autocomplete="off">
        <h2>{title}</h2>
        {children}
        {error !== undefined && <Complaint error={error} />}
        <footer>
          <button type="button" onClick={closeDialog}>
            Cancel
          </button>
          <button class={danger ? "primary danger" : "primary"} disabled={isBusy}>
            {action}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

export function confirm(title: string, consequence: string, action: string, run: () => unknown): void {
  openDialog(
    <FormDialog title={title} action={action} danger submit={run}>
      <p>{consequence}</p>
    </FormDialog>,
  );
}

export function askFor(
  title: string,
  label: string,
  initial: string,
  action: string,
  run: (text: string) => unknown,
): void {
  openDialog(
    <FormDialog title={title} action={action} submit={({ text = "" }) => run(text.trim())}>
      <label>
        {label}
        <input name="text" defaultValue={initial} required spellcheck={false} />
      </label>
    </FormDialog>,
  );
}
