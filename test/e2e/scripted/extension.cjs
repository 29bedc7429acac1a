// The model reads script.json, {prompt: [reply, …]}, and notes each request in
// requests.jsonl. A reply is a part or a list of them. A part is a text, a call:
// {name, input}, a failure: {error}, or a pause until a file exists: {awaitFile}.
const assert = require("node:assert/strict");
const { randomUUID } = require("node:crypto");
const { appendFileSync, existsSync, readFileSync } = require("node:fs");
const { join } = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");
const vscode = require("vscode");

const file = (name) => join(process.env.TEST_DIR, name);

function describe(part) {
  if (part instanceof vscode.LanguageModelToolCallPart) return { call: part.name };
  if (part instanceof vscode.LanguageModelToolResultPart) return { result: part.content.map(describe) };
  return part instanceof vscode.LanguageModelDataPart ? { mimeType: part.mimeType } : part.value;
}

const offer = (id, name, imageInput) => ({
  ...{ id, name, family: id, version: "1", maxInputTokens: 1e6, maxOutputTokens: 1e4 },
  capabilities: { toolCalling: true, imageInput },
  isUserSelectable: true,
});

const model = {
  // The last one claims to take images, and does not.
  provideLanguageModelChatInformation: () => [offer("scripted", "Scripted", true), offer("textual", "Textual", false), offer("boastful", "Boastful", true)],
  provideTokenCount: async () => 1,
  async provideLanguageModelChatResponse({ id }, request, { tools = [] }, progress) {
    const messages = request.map(({ content }) => content.map(describe));
    appendFileSync(file("requests.jsonl"), JSON.stringify({ model: id, messages, tools: tools.map((tool) => tool.name) }) + "\n");
    checkPairs(request);
    if (id !== "scripted" && JSON.stringify(messages).includes('{"mimeType":')) throw new Error("This model takes no images.");
    const script = JSON.parse(readFileSync(file("script.json"), "utf8"));
    const prompted = messages.findLastIndex(([first]) => Object.hasOwn(script, first));
    for (const part of [script[messages[prompted][0]][(messages.length - 1 - prompted) / 2]].flat()) {
      if (typeof part === "string") progress.report(new vscode.LanguageModelTextPart(part));
      else if (part.name) progress.report(new vscode.LanguageModelToolCallPart(randomUUID(), part.name, part.input));
      else if (part.error) throw new Error(part.error);
      else while (!existsSync(file(part.awaitFile))) await sleep(25); // deaf to a cancellation, as a slow provider is
    }
  },
};

/** Providers refuse an empty message, and calls whose results are not the next message. */
function checkPairs(request) {
  const ids = (message, kind) => (message?.content ?? []).filter((part) => part instanceof kind).map((part) => part.callId);
  request.forEach((message, i) => {
    assert.notEqual(message.content.length, 0);
    assert.deepEqual(ids(request[i + 1], vscode.LanguageModelToolResultPart), ids(message, vscode.LanguageModelToolCallPart));
  });
}

/** "@probe WORD TEXT…" invokes the tool whose name ends in WORD with each {message: TEXT} at once. */
async function probe({ prompt, toolInvocationToken }, _context, stream, token) {
  const [word, ...messages] = prompt.split(" ");
  const tool = vscode.lm.tools.find(({ name }) => name.startsWith("mcp_roo_") && name.endsWith(word));
  if (!tool) return stream.markdown("No such tool.");
  const results = await Promise.all(messages.map((message) => vscode.lm.invokeTool(tool.name, { input: { message }, toolInvocationToken }, token)));
  stream.markdown(`The tool said: ${results.flatMap(({ content }) => content.map(describe)).join(" ")}`);
}

let opened = false;

async function openChat(wanted) {
  const [{ vendor, id, family }] = await vscode.lm.selectChatModels({ vendor: "scripted", id: wanted }); // puts it in the chat's picker
  await vscode.commands.executeCommand("workbench.action.chat.open");
  // Since 1.143 a new chat uses Copilot's harness, which has neither participants nor this model.
  if (!opened) await vscode.commands.executeCommand("workbench.action.chat.newLocalChat");
  opened = true;
  await vscode.commands.executeCommand("workbench.action.chat.changeModel", { vendor, id, family });
}

exports.activate = ({ subscriptions }) => {
  subscriptions.push(
    vscode.lm.registerLanguageModelChatProvider("scripted", model),
    vscode.chat.createChatParticipant("scripted.probe", probe),
    ...["scripted", "textual", "boastful"].map((id) => vscode.commands.registerCommand(`scripted.${id}`, () => openChat(id))),
  );
};
