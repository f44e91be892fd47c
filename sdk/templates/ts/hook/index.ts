import { ask, defineHook, pass } from "@cordon/sdk";

export const publishing = defineHook({
  event: "tool.before",
  matcher: "shell",
  async handle({ action }) {
    if (action.kind === "shell" && action.command.includes("npm publish")) {
      return ask("Publishing can't be undone.");
    }
    return pass();
  },
});
