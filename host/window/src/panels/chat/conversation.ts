import { batch, computed, signal } from "@preact/signals";
import { on } from "../../daemon/events.ts";
import { get, inChannel, isAway, request } from "../../daemon/http.ts";
import type { Answer, DaemonEvent, History, Message } from "../../daemon/types.ts";
import { keyed } from "../../state/keyed.ts";

const PAGE = 200;
const LARGEST_PAGE = 2000;
const HIGHLIGHT_MS = 4000;

type Change = Extract<DaemonEvent, { type: "message" | "unqueued" }>;

function upsert(messages: Message[], message: Message): Message[] {
  const index = messages.findLastIndex((other) => other.id <= message.id);
  return messages[index]?.id === message.id
    ? messages.with(index, message)
    : messages.toSpliced(index + 1, 0, message);
}

/** The newest messages of a chat, without gaps, kept current by the daemon's events. */
export class Conversation {
  readonly id: string;
  readonly messages = signal<Message[] | undefined>(undefined);
  readonly queue = signal<Message[]>([]);
  readonly hasEarlier = signal(false);
  readonly error = signal<unknown>(undefined);
  readonly unfolded = signal<ReadonlySet<number>>(new Set());
  /** A new object for each request, so that asking twice scrolls twice. */
  readonly highlighted = signal<{ id: number } | undefined>(undefined);
  /** How many messages the user has sent from this window. */
  readonly sent = signal(0);

  readonly #lastTurn = computed(() => {
    const messages = this.messages.value ?? [];
    const start = messages.findLastIndex((message) => message.author === "user");
    return messages.slice(Math.max(start, 0));
  });
  readonly isRunning = computed(() =>
    this.#lastTurn.value.some((message) => message.author === "user" && message.status === "running"),
  );
  readonly cards = computed(() =>
    this.#lastTurn.value.filter((message) => message.card && message.status === "running"),
  );

  /** What came while a page was on its way, which may or may not have it. */
  #deferred?: Change[];
  #reading: Promise<unknown> = Promise.resolve();

  constructor(id: string) {
    this.id = id;
    const take = (change: Change) => {
      if (change.channel_id !== id) return;
      if (this.#deferred) this.#deferred.push(change);
      else this.#apply(change);
    };
    on("message", take);
    on("unqueued", take);
    on("ready", () => this.reload());
    this.reload();
  }

  reload(): void {
    this.#read(async () => {
      const limit = Math.min(Math.max(this.messages.value?.length ?? 0, PAGE), LARGEST_PAGE);
      const { messages, has_earlier, queue } = await get<History>(this.#path("/messages"), { limit });
      batch(() => {
        this.messages.value = messages;
        this.hasEarlier.value = has_earlier;
        this.queue.value = queue;
        this.error.value = undefined;
      });
      // The user's message tells whether its turn is running.
      await this.#pageBackTo(messages.at(-1)?.turn ?? Infinity);
    }).catch((error: unknown) => {
      if (!isAway(error) || !this.messages.value) this.error.value = error;
    });
  }

  loadEarlier(): Promise<void> {
    const first = this.#firstId;
    return this.#read(() => this.#pageBackTo(first - 1, PAGE));
  }

  /** Loads the history as far back as this message, or throws. */
  async reach(id: number): Promise<void> {
    if (this.error.value) this.reload();
    await this.#read(() => this.#pageBackTo(id));
    if (this.error.value) throw this.error.value;
    const messages = this.messages.value ?? [];
    if (messages.some((message) => message.id === id)) return;
    const known = messages.length > 0 ? `its newest is ${messages.at(-1)?.id}` : "it has none yet";
    throw new Error(`the chat has no message ${id}; ${known}`);
  }

  highlight(id: number): void {
    this.highlighted.value = { id };
  }

  /** The mark fades only once it has been on the screen. */
  fadeHighlight(): void {
    const shown = this.highlighted.value;
    setTimeout(() => this.highlighted.value === shown && (this.highlighted.value = undefined), HIGHLIGHT_MS);
  }

  toggle(id: number): void {
    const unfolded = new Set(this.unfolded.value);
    if (!unfolded.delete(id)) unfolded.add(id);
    this.unfolded.value = unfolded;
  }

  say(text: string): Promise<unknown> {
    this.sent.value++;
    return request("POST", this.#path("/messages"), { text });
  }

  unqueue(id: number): Promise<unknown> {
    return request("DELETE", this.#path(`/messages/${id}`));
  }

  answer(id: number, answer: Answer): Promise<unknown> {
    return request("POST", this.#path(`/messages/${id}/answer`), answer);
  }

  stop(): Promise<unknown> {
    return request("POST", this.#path("/stop"));
  }

  restart(): Promise<unknown> {
    return request("POST", this.#path("/restart"));
  }

  #path(rest: string): string {
    return inChannel(this.id, rest);
  }

  get #firstId(): number {
    return this.messages.value?.[0]?.id ?? 0;
  }

  async #pageBackTo(id: number, limit = LARGEST_PAGE): Promise<void> {
    while (this.hasEarlier.value && this.#firstId > id) {
      const page = await get<History>(this.#path("/messages"), { before: this.#firstId, limit });
      batch(() => {
        this.messages.value = [...page.messages, ...(this.messages.value ?? [])];
        this.hasEarlier.value = page.has_earlier;
      });
    }
  }

  #read(work: () => Promise<void>): Promise<void> {
    const done = this.#reading.then(async () => {
      const deferred: Change[] = (this.#deferred = []);
      try {
        await work();
      } finally {
        this.#deferred = undefined;
        batch(() => deferred.forEach((change) => this.#apply(change)));
      }
    });
    this.#reading = done.catch(() => {});
    return done;
  }

  #apply(change: Change): void {
    const messages = this.messages.value;
    if (!messages) return;
    if (change.type === "unqueued") {
      this.queue.value = this.queue.value.filter((message) => message.id !== change.id);
    } else if (change.message.status === "queued") {
      this.queue.value = upsert(this.queue.value, change.message);
    } else if (!this.hasEarlier.value || change.message.id >= this.#firstId) {
      this.messages.value = upsert(messages, change.message);
    }
  }
}

export const conversationOf = keyed((id) => new Conversation(id));
