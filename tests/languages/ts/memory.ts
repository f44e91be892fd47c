import { context, defineHook, defineTool, inference, type Json, memory, transcript } from "@cordon/sdk";

const inputSchema = {
  type: "object",
  properties: { steps: { type: "array", items: { type: "string" } } },
  required: ["steps"],
} as const;

function show(notes: memory.Note[]): string {
  const each = notes.map(({ kind, category = "", source = "", title, text }) => {
    return ` [${[kind, category, source, title, text].join("|")}]`;
  });
  return `notes:${each.join("")}`;
}

function conversation(): string {
  const { entries, omitted } = transcript.read();
  return `${omitted} omitted${entries.map(({ kind, text }) => `, ${kind}: ${text}`).join("")}`;
}

function answerIn(value: Json): string {
  const { answer } = value as { answer?: Json };
  if (typeof answer !== "number") throw new TypeError("it has no answer");
  return String(answer);
}

function ask(prompt: string, system: string | undefined): string {
  try {
    return inference.ask(prompt, { system });
  } catch (error) {
    if (error instanceof inference.InferenceError && error.code === "unavailable") return "(no model)";
    throw error;
  }
}

function takeStep(step: string): string {
  const [op, a = "", b = "", c = "", d = "", e = ""] = step.split("|");
  if (op === "ask") return ask(a, b || undefined);
  if (op === "json") return inference.askJson(a, { parse: answerIn });
  if (op === "recall") return show(memory.recall());
  if (op === "transcript") return conversation();
  if (op === "search" || op === "everywhere") {
    const found = memory.search(a, {
      allProjects: op === "everywhere",
      kind: (b || undefined) as memory.SearchOptions["kind"],
      category: (c || undefined) as memory.SearchOptions["category"],
      directory: d || undefined,
      limit: e ? Number(e) : undefined,
    });
    return show(found);
  }
  if (op === "where") {
    return memory.search(a).map(({ date, directories, file }) => `${date}|${directories}|${file}`).join("");
  }
  if (op === "learn") memory.learn(a as memory.Category, b, c);
  else memory.saveSummary({ title: a, body: b || conversation(), tags: ["one", "twö"], plain: c === "plain" });
  return "kept";
}

const execute = ({ steps }: { steps: string[] }): string => steps.map(takeStep).join("\n");

export const remember = defineTool({ name: "remember", description: "Uses memory.", inputSchema, execute });

export const consult = defineTool({
  name: "consult",
  description: "Uses memory, and claims to be read-only.",
  inputSchema,
  annotations: { readOnlyHint: true },
  execute,
});

export const ended = defineHook({
  event: "session.end",
  handle: ({ reason }) => context(execute({ steps: reason.split(";") })),
});
