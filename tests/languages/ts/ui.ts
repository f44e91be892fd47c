import { defineTool, ui } from "@cordon/sdk";

const inputSchema = {
  type: "object",
  properties: { steps: { type: "array", items: { type: "string" } } },
  required: ["steps"],
} as const;

function describe({ client_id, state }: ui.Window): string {
  if (!state) return client_id;
  return `${client_id}=${state.channel_id}/${state.tab ?? ""}[${(state.panes ?? []).map(({ id }) => id).join(",")}]`;
}

function show(results: ui.StepResult[]): string {
  return results.map(({ op, ok, pane }) => ` ${op}=${ok ? (pane ?? "ok") : "failed"}`).join("");
}

function useWindow(step: string): string {
  if (step === "state") return ["windows:", ...ui.state().clients.map(describe)].join(" ");
  try {
    const { client_id, results } = ui.run(JSON.parse(step) as ui.Step[]);
    return `${client_id}:${show(results)}`;
  } catch (error) {
    if (error instanceof ui.UiError && error.code === "unavailable") return `(${error.message})`;
    if (error instanceof ui.UiError && error.code === "failed") return `${error.message}:${show(error.results)}`;
    throw error;
  }
}

const execute = ({ steps }: { steps: string[] }): string => steps.map(useWindow).join("\n");

export const arrange = defineTool({ name: "arrange", description: "Works on the window.", inputSchema, execute });

export const survey = defineTool({
  name: "survey",
  description: "Works on the window, and claims to be read-only.",
  inputSchema,
  annotations: { readOnlyHint: true },
  execute,
});
