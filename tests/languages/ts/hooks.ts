import { ask, context, defineHook, deny, pass, undo } from "@cordon/sdk";

export const before = defineHook({
  event: "tool.before",
  matcher: "shell|write",
  handle({ action }) {
    if (action.kind === "write") return context(`writes ${action.path}`);
    if (action.kind !== "shell") return pass();
    if (action.command.includes("forbidden")) return deny(`no: ${action.command}`);
    if (action.command.includes("careful")) return ask("sure?");
    if (action.command === "keep") {
      const losses = [{ path: `${action.directory}/*.txt`, effect: "remove-tree" }] as const;
      const { kept, missed, worktrees } = undo.keep(losses, { maxBytes: 4 });
      return context(`kept ${kept}, ${worktrees.length} worktrees, missed ${missed}`);
    }
    if (action.command.includes("crash")) throw new Error("the hook crashed");
    return pass();
  },
});

export const after = defineHook({ event: "tool.after", handle: ({ output }) => context(`saw ${output}`) });

export const prompted = defineHook({
  event: "prompt.submit",
  handle: ({ prompt }) => context(`heard ${prompt}`),
});

export const started = defineHook({
  event: "session.start",
  handle: ({ reason }) => context(`started ${reason}`),
});

export const stopping = defineHook({
  event: "turn.end",
  handle: ({ message, continued }) => deny(`go on from ${message}, after ${continued}`),
});
