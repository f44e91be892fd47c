import ms from "ms";

export default {
  name: "my-tool",
  description: "Converts a duration such as `2h` to milliseconds",
  inputSchema: {
    type: "object",
    properties: { duration: { type: "string" } },
    required: ["duration"],
  },
  async execute(args) {
    return String(ms(args.duration));
  },
};
