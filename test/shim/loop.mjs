import Anthropic from "@anthropic-ai/sdk";
import { connect } from "roo-mcp-sidecar/client";

const [model, request] = process.argv.slice(2);
const mcp = await connect({
  servers: { files: { command: "npx", args: ["-y", "@modelcontextprotocol/server-filesystem", "."] } },
  workspaceFolders: ["."],
  // Ask your user here. This loop approves only reading.
  askApproval: ({ toolName }) => ({ approved: toolName === "read_text_file" }),
});
const anthropic = new Anthropic();
const messages = [{ role: "user", content: request }];
try {
  for (;;) {
    const { tools } = await mcp.definitions({ format: "anthropic", waitMs: 60_000 });
    const system = await mcp.systemPrompt();
    const reply = await anthropic.messages.stream({ model, max_tokens: 4096, system, tools, messages }).finalMessage();
    const results = [];
    for (const block of reply.content) {
      if (block.type === "text") console.log(block.text);
      if (block.type !== "tool_use") continue;
      const { status, text } = await mcp.call({ name: block.name, arguments: block.input });
      results.push({ type: "tool_result", tool_use_id: block.id, content: text, is_error: status !== "completed" });
    }
    if (results.length === 0) break;
    messages.push({ role: "assistant", content: reply.content }, { role: "user", content: results });
  }
} finally {
  await mcp.close();
}
