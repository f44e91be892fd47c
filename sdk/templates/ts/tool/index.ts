import { defineTool } from "@cordon/sdk";

export const greet = defineTool({
  name: "greet",
  description: "Greets someone by name.",
  inputSchema: {
    type: "object",
    properties: { name: { type: "string", description: "Who to greet." } },
    required: ["name"],
  },
  async execute({ name }) {
    return `Hello, ${name}!`;
  },
});
