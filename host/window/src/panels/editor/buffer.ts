import { batch, signal } from "@preact/signals";
import {
  EditorState,
  type StateEffect,
  type Text,
  Transaction,
  type TransactionSpec,
} from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { get, hasStatus, inChannel, isAway, request } from "../../daemon/http.ts";
import type { DiskFile } from "../../daemon/types.ts";
import { allWindows } from "../../state/storage.ts";
import { decode, difference, encode, type Encoding } from "./encoding.ts";
import { setupFor } from "./setup.ts";

const DRAFT_REST_MS = 400;

interface Draft extends Encoding {
  text: string;
  version: string | null;
}

/** An open file: its text in the editor, and how that stands to the disk. */
export class Buffer {
  readonly path: string;
  readonly state = signal<EditorState | undefined>(undefined);
  readonly isDirty = signal(false);
  /** What the disk has in place of the version that is being edited. */
  readonly conflict = signal<DiskFile | "deleted" | undefined>(undefined);
  readonly error = signal<unknown>(undefined);
  encoding: Encoding = { hasBom: false, isCrlf: false };
  readonly #route: string;
  readonly #key: string;
  #version: string | null = null;
  /** None if the disk no longer has the text that the edits began from. */
  #saved?: Text;
  #view?: EditorView;
  #scroll?: StateEffect<unknown>;
  #drafting?: number;
  #isDraftKept = true;
  #work: Promise<unknown> = Promise.resolve();

  constructor(channel: string, path: string) {
    this.path = path;
    this.#route = inChannel(channel, "/file");
    this.#key = `file.${channel}.${path}`;
    const draft = allWindows.read<Draft>(this.#key);
    if (!draft) return;
    this.#version = draft.version;
    this.#begin(draft, true);
    this.isDirty.value = true;
  }

  /** Returns what takes it out again. */
  mount(parent: HTMLElement): () => void {
    const view = new EditorView({
      parent,
      state: this.state.peek(),
      scrollTo: this.#scroll,
      dispatchTransactions: (transactions) => {
        view.update(transactions);
        this.#update(view.state);
      },
    });
    this.#view = view;
    view.scrollDOM.addEventListener("scroll", () => (this.#scroll = view.scrollSnapshot()));
    return () => {
      if (this.#view === view) this.#view = undefined;
      view.destroy();
    };
  }

  goTo(line: number): void {
    const doc = this.state.peek()?.doc;
    if (!doc) return;
    const anchor = doc.line(Math.min(line, doc.lines)).from;
    this.#scroll = EditorView.scrollIntoView(anchor, { y: "center" });
    this.#dispatch({ selection: { anchor }, effects: this.#scroll });
  }

  /** Takes in what the disk has: at once if nothing was edited, and otherwise as a conflict. */
  notice(file: DiskFile): void {
    this.error.value = undefined;
    if (file.text === undefined) return;
    const { text } = decode(file.text);
    const state = this.state.peek();
    if (!this.isDirty.peek() || text === state?.doc.toString()) return this.adopt(file);
    this.conflict.value = file.version === this.#version ? undefined : file;
    if (file.version === this.#version) this.#saved = state?.toText(text);
  }

  /** Replaces the editor's text with the disk's. Undo brings it back. */
  adopt(file: DiskFile): void {
    const decoded = decode(file.text ?? "");
    const state = this.state.peek();
    batch(() => {
      this.encoding = decoded;
      if (state)
        this.#dispatch({
          changes: difference(state.doc.toString(), decoded.text),
          annotations: Transaction.userEvent.of("reload"),
        });
      else this.#begin(decoded, file.writable);
      this.#settle(file.version, this.state.peek()?.doc);
    });
  }

  check(): Promise<void> {
    return this.#inTurn(() => this.#read());
  }

  /** With `overwrite`, in place of the conflict that the user was shown. */
  save(overwrite = false): Promise<void> {
    const shown = this.conflict.peek();
    return this.#inTurn(async () => {
      const doc = this.state.peek()?.doc;
      if (!doc || (!this.isDirty.peek() && !shown)) return;
      const version = shown === "deleted" ? null : shown && overwrite ? shown.version : this.#version;
      try {
        const text = encode(doc.toString(), this.encoding);
        const saved = await request<DiskFile>("PUT", this.#route, { path: this.path, text, version });
        this.#settle(saved.version, doc);
      } catch (error) {
        if (!hasStatus(error, 409) && !hasStatus(error, 404)) throw error;
        await this.#read();
        if (this.isDirty.peek() && (!this.conflict.peek() || shown === "deleted")) throw error;
      }
    });
  }

  /** False if closing the window would lose edits. */
  keepDraft(): boolean {
    if (this.#drafting === undefined) return this.#isDraftKept;
    clearTimeout(this.#drafting);
    this.#drafting = undefined;
    const { hasBom, isCrlf } = this.encoding;
    const draft = this.isDirty.peek()
      ? { text: this.state.peek()?.doc.toString(), version: this.#version, hasBom, isCrlf }
      : undefined;
    return (this.#isDraftKept = allWindows.write(this.#key, draft));
  }

  discard(): void {
    this.isDirty.value = false;
    this.keepDraft();
    allWindows.write(this.#key, undefined);
  }

  /** A check that overlapped a save would take our own change for someone else's. */
  #inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.#work.then(work);
    this.#work = done.catch(() => {});
    return done;
  }

  async #read(): Promise<void> {
    const conflict = this.conflict.peek();
    const known =
      typeof conflict === "object" ? conflict.version : this.#saved && !conflict ? this.#version : null;
    try {
      this.notice(await get<DiskFile>(this.#route, { path: this.path, version: known ?? undefined }));
    } catch (error) {
      const isLoaded = this.state.peek() !== undefined;
      if (isLoaded && hasStatus(error, 404)) this.conflict.value = "deleted";
      else if (!isLoaded || !isAway(error)) this.error.value = error;
    }
  }

  #begin(content: Encoding & { text: string }, isWritable: boolean): void {
    this.encoding = content;
    this.state.value = EditorState.create({
      doc: content.text,
      extensions: setupFor(this.path, content.text, isWritable),
    });
  }

  #settle(version: string, saved?: Text): void {
    this.#version = version;
    this.#saved = saved;
    this.conflict.value = undefined;
    this.#compare();
    this.keepDraft();
  }

  #dispatch(change: TransactionSpec): void {
    const state = this.state.peek();
    if (this.#view) this.#view.dispatch(change);
    else if (state) this.#update(state.update(change).state);
  }

  #update(state: EditorState): void {
    const isEdited = state.doc !== this.state.peek()?.doc;
    this.state.value = state;
    if (isEdited) this.#compare();
  }

  #compare(): void {
    const wasDirty = this.isDirty.peek();
    this.isDirty.value = !this.#saved || !this.state.peek()?.doc.eq(this.#saved);
    // A clean buffer leaves the draft alone, since it may be another window's.
    if (wasDirty || this.isDirty.peek()) this.#drafting ??= setTimeout(() => this.keepDraft(), DRAFT_REST_MS);
  }
}
