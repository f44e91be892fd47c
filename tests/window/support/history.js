/** A long chat whose messages differ in kind and height. The text of each names its id. */
export function longChat(count) {
  const kinds = [
    (id) => ({ author: "user", text: `Message ${id}: why does the parser drop the last field?` }),
    (id) => ({ author: "thinking", text: `Message ${id}: the loop ends one early.` }),
    (id) => ({
      author: "tool",
      text: `Message ${id}: cargo test`,
      input: "cargo test",
      output: "ok\n".repeat(20),
    }),
    (id) => ({
      author: "assistant",
      text: `Message ${id}: it is **fixed**.\n\n${"- A point about `split`.\n".repeat(id % 7)}`,
    }),
    (id) => ({
      author: "assistant",
      text: `Message ${id}:\n\n\`\`\`rust\n${'let fields = line.split(",");\n'.repeat(1 + (id % 9))}\`\`\``,
    }),
  ];
  return Array.from({ length: count }, (_, index) => kinds[index % kinds.length](index + 1));
}
