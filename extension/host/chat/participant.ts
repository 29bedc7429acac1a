// The @mcp chat participant: an agent loop over the exported API, with the user's chosen model.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import type { Result, RooMcpApi } from "../../api";
import { messageOf } from "../errors";
import type { Focus } from "../questions/focus";
import { historyMessages, stepMessages, taskOf, toRecord, userMessage, type Call, type Step } from "./transcript";

const MAX_MISTAKES = 3;
const MAX_STEPS = 50;
const WAIT_FOR_SERVERS_MS = 10_000;
const MAX_SHOWN_CHARS = 2000;
const INSTRUCTIONS = "You are an assistant in a code editor. Use the tools that you are given when they help with the user's request.";

const outcomes: Record<Result<"tools/call">["status"], string> = {
  completed: "Ran",
  error: "Failed:",
  denied: "Denied:",
  invalid: "Invalid call:",
};

interface OpenAiTool {
  function: { name: string; description?: string; parameters: object };
}

export function registerParticipant(api: RooMcpApi, extensionUri: vscode.Uri, focus: Focus): vscode.Disposable {
  const participant = vscode.chat.createChatParticipant("rooMcp.agent", async (request, { history }, stream, token) => {
    const turn = new Turn(api, focus, request.model, stream, token, taskOf(history) ?? randomUUID());
    let errorDetails: vscode.ChatErrorDetails | undefined;
    try {
      await turn.run([...historyMessages(history), userMessage(request)]);
    } catch (error) {
      errorDetails = { message: messageOf(error) };
    }
    // A cancelled reply takes nothing more from its stream, and would end on its progress line.
    if (token.isCancellationRequested) errorDetails = { message: "Cancelled." };
    return { errorDetails, metadata: { turn: toRecord(turn.taskId, turn.steps) } };
  });
  participant.iconPath = vscode.Uri.joinPath(extensionUri, "extension/media/icon.png");
  return participant;
}

/** The answer to one message. */
class Turn {
  readonly steps: Step[] = [];

  constructor(
    private readonly api: RooMcpApi,
    private readonly focus: Focus,
    private readonly model: vscode.LanguageModelChat,
    private readonly stream: vscode.ChatResponseStream,
    private readonly token: vscode.CancellationToken,
    readonly taskId: string,
  ) {}

  async run(conversation: vscode.LanguageModelChatMessage[]): Promise<void> {
    while (!this.token.isCancellationRequested) {
      if (this.steps.length === MAX_STEPS) throw new Error(`Paused after ${MAX_STEPS} steps. Send another message to go on.`);
      const { text, calls } = await this.askModel([...conversation, ...this.steps.flatMap(stepMessages)]);
      const step: Step = { text, calls: [] };
      this.steps.push(step);
      if (calls.length === 0) return;
      for (const call of calls) {
        if (this.token.isCancellationRequested) return;
        const result = await this.callTool(call);
        step.calls.push({ ...call, result: result.text, images: result.images });
        if (result.consecutiveMistakes >= MAX_MISTAKES) {
          await this.api.endTask(this.taskId); // so that the next message gets three tries too
          throw new Error(`Stopped, because the model made ${MAX_MISTAKES} invalid tool calls in a row.`);
        }
      }
    }
  }

  /** The tools are fetched for every step, since a step may have created a server. */
  private async askModel(messages: vscode.LanguageModelChatMessage[]): Promise<{ text: string; calls: Call[] }> {
    const waitMs = this.steps.length === 0 ? WAIT_FOR_SERVERS_MS : 0;
    const definitions = await this.api.definitions({ discovery: "auto", waitMs }, this.token);
    const system = await this.api.systemPrompt({ discovery: definitions.discovery }, this.token);
    const tools = (definitions.tools as OpenAiTool[]).map(({ function: { name, description = "", parameters } }) => ({
      name,
      description,
      inputSchema: parameters,
    }));
    // The stable API has no system role.
    const instructions = vscode.LanguageModelChatMessage.User(`${INSTRUCTIONS}\n\n${system}`);
    const response = await this.model.sendRequest([instructions, ...messages], { tools }, this.token);

    const reply = { text: "", calls: [] as Call[] };
    for await (const part of response.stream) {
      if (part instanceof vscode.LanguageModelTextPart) {
        reply.text += part.value;
        this.stream.markdown(part.value);
      } else if (part instanceof vscode.LanguageModelToolCallPart) {
        reply.calls.push({ callId: part.callId, name: part.name, input: part.input });
      }
    }
    return reply;
  }

  private async callTool({ name, input }: Call): Promise<Result<"tools/call">> {
    // Progress is rendered as Markdown, so the model's name for the tool is escaped.
    this.stream.progress(new vscode.MarkdownString("Calling ").appendText(`${name}…`).value);
    const executionId = randomUUID();
    const call = () => this.api.call({ name, arguments: input, taskId: this.taskId, executionId }, { token: this.token });
    const result = await this.focus.during(executionId, "workbench.action.chat.focusInput", call);
    if (this.token.isCancellationRequested) return result;

    const outcome = result.cancelled ? "Cancelled:" : outcomes[result.status];
    const text = result.summary ?? result.text;
    const shown = text.length > MAX_SHOWN_CHARS ? `${text.slice(0, MAX_SHOWN_CHARS)}…` : text;
    const report = new vscode.MarkdownString(`\n\n**${outcome}** `).appendText(name).appendCodeblock(shown, "text");
    for (const image of result.images) {
      if (/^data:image\/[\w.+-]+;base64,[\w+/=]+$/.test(image)) report.appendMarkdown(`\n![Image from the tool](${image})\n`);
    }
    this.stream.markdown(report.appendMarkdown("\n"));
    if (result.outputFile) this.stream.anchor(vscode.Uri.file(result.outputFile), "Whole output");
    return result;
  }
}
