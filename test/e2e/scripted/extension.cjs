// The model reads script.json, {prompt: [reply, …]}, and notes each request in
// requests.jsonl. A reply is a text, or a call: {name, input}.
const { randomUUID } = require("node:crypto");
const { appendFileSync, readFileSync } = require("node:fs");
const { join } = require("node:path");
const vscode = require("vscode");

const file = (name) => join(process.env.TEST_DIR, name);

function describe(part) {
  if (part instanceof vscode.LanguageModelToolCallPart) return { call: part.name };
  if (part instanceof vscode.LanguageModelToolResultPart) return { result: part.content.map(describe) };
  return part instanceof vscode.LanguageModelDataPart ? { mimeType: part.mimeType } : part.value;
}

const model = {
  provideLanguageModelChatInformation: () => [
    {
      ...{ id: "scripted", name: "Scripted", family: "scripted", version: "1", maxInputTokens: 1e6, maxOutputTokens: 1e4 },
      capabilities: { toolCalling: true, imageInput: true },
      isUserSelectable: true,
    },
  ],
  provideTokenCount: async () => 1,
  async provideLanguageModelChatResponse(_model, request, { tools = [] }, progress) {
    const messages = request.map(({ content }) => content.map(describe));
    appendFileSync(file("requests.jsonl"), JSON.stringify({ messages, tools: tools.map((tool) => tool.name) }) + "\n");
    const script = JSON.parse(readFileSync(file("script.json"), "utf8"));
    const prompted = messages.findLastIndex(([first]) => Object.hasOwn(script, first));
    const reply = script[messages[prompted][0]][(messages.length - 1 - prompted) / 2];
    progress.report(
      typeof reply === "string" ? new vscode.LanguageModelTextPart(reply) : new vscode.LanguageModelToolCallPart(randomUUID(), reply.name, reply.input),
    );
  },
};

/** "@probe WORD TEXT" invokes the tool whose name ends in WORD with {message: TEXT}. */
async function probe({ prompt, toolInvocationToken }, _context, stream, token) {
  const [word, message] = prompt.split(" ");
  const tool = vscode.lm.tools.find(({ name }) => name.startsWith("mcp_roo_") && name.endsWith(word));
  if (!tool) return stream.markdown("No such tool.");
  const result = await vscode.lm.invokeTool(tool.name, { input: { message }, toolInvocationToken }, token);
  stream.markdown(`The tool said: ${result.content.map(describe).join("")}`);
}

async function openChat() {
  const [{ vendor, id, family }] = await vscode.lm.selectChatModels({ vendor: "scripted" }); // puts it in the chat's picker
  await vscode.commands.executeCommand("workbench.action.chat.open");
  await vscode.commands.executeCommand("workbench.action.chat.changeModel", { vendor, id, family });
}

exports.activate = ({ subscriptions }) => {
  subscriptions.push(
    vscode.lm.registerLanguageModelChatProvider("scripted", model),
    vscode.chat.createChatParticipant("scripted.probe", probe),
    vscode.commands.registerCommand("scripted.openChat", openChat),
  );
};
