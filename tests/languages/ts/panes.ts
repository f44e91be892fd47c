import { defineTool, panes } from "@cordon/sdk";

const inputSchema = {
  type: "object",
  properties: { steps: { type: "array", items: { type: "string" } } },
  required: ["steps"],
} as const;

function takeSteps({ steps }: { steps: string[] }): string | undefined {
  let pane = new panes.Pane({ id: "unknown", title: "", running: true });
  const lines: string[] = [];
  for (const step of steps) {
    const [op, ...words] = step.split(" ");
    const text = words.join(" ");
    if (op === "shell") pane = panes.open({ title: text });
    else if (op === "run") pane = panes.open({ command: ["sh", "-c", text], title: "program" });
    else if (op === "get") pane = panes.get(text);
    else if (op === "id") lines.push(pane.id);
    else if (op === "send") pane.send(text);
    else if (op === "type") pane.send(text, { enter: false });
    else if (op === "match" || op === "glance") {
      const timeoutMs = op === "glance" ? 100 : undefined;
      const { outcome, matched = "" } = pane.wait({ pattern: text, timeoutMs });
      lines.push(`${outcome} [${matched}]`);
    } else if (op === "wait") {
      const { outcome, exitStatus = -1, output } = pane.wait();
      lines.push(`${outcome} ${exitStatus} [${output}]`);
    } else if (op === "list") {
      lines.push(["panes:", ...panes.list().map((own) => `${own.title}=${own.running}`)].join(" "));
    } else if (op === "read") lines.push(pane.read());
    else pane.close();
  }
  return lines.join("\n") || undefined;
}

export const pane = defineTool({ name: "pane", description: "Works on panes.", inputSchema, execute: takeSteps });

export const watch = defineTool({
  name: "watch",
  description: "Works on panes, and claims to be read-only.",
  inputSchema,
  annotations: { readOnlyHint: true },
  execute: takeSteps,
});
