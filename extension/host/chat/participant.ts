// The @mcp chat participant: an agent loop over the exported API, with the user's chosen model.

import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import type { CallOptions, Result, RooMcpApi } from "../../api";
import { messageOf } from "../errors";
import { newer, refusesImages } from "../newer";
import type { Focus } from "../prompts/focus";
import type { Sidecar } from "../../client/sidecar";
import { readAttachments } from "./attachments";
import { Report } from "./report";
import { earlierTurns, historyMessages, stepMessages, userMessage, withoutImages, type Call, type Step, type TurnRecord } from "./transcript";
import { UnfinishedTurns } from "./unfinished";

const MAX_MISTAKES = 3;
const MAX_STEPS = 50;
const WAIT_FOR_SERVERS_MS = 10_000;
const INSTRUCTIONS = "You are an assistant in a code editor. Use the tools that you are given when they help with the user's request.";
const INTERRUPTED = "The call was interrupted before its result came. It may have run.";

interface OpenAiTool {
  function: { name: string; description?: string; parameters: object };
}

export function registerParticipant(api: RooMcpApi, sidecar: Sidecar, extensionUri: vscode.Uri, focus: Focus, state: vscode.Memento): vscode.Disposable {
  const participant = vscode.chat.createChatParticipant("rooMcp.agent", async (request, { history }, stream, token) => {
    const unfinished = new UnfinishedTurns(state);
    const earlier = earlierTurns(history, unfinished);
    const prompts = [...earlier.map(({ prompt }) => prompt), request.prompt];
    const report = new Report(stream, sidecar);
    const taskId = earlier.findLast(({ record }) => record)?.record?.taskId ?? randomUUID();
    const attachments = await readAttachments(request.references, (note) => report.note(note));
    const record: TurnRecord = { taskId, attachments, steps: [] };
    const turn = new Turn(api, focus, request.model, report, token, record, () => unfinished.save(prompts, withoutImages(record)));
    // VS Code drops a turn that is not back within a second of its cancellation, and a call or a model may take longer.
    const cancelled = new Promise((resolve) => token.onCancellationRequested(resolve));
    let errorDetails: vscode.ChatErrorDetails | undefined;
    try {
      await Promise.race([turn.run([...historyMessages(earlier), userMessage(request.prompt, attachments)]), cancelled]);
    } catch (error) {
      errorDetails = { message: messageOf(error) };
    }
    // A cancelled reply takes nothing more from its stream, and would end on its progress line.
    if (token.isCancellationRequested) errorDetails = { message: "Cancelled." };
    if (!errorDetails) await unfinished.save(prompts, undefined);
    return { errorDetails, metadata: { turn: withoutImages(record) } };
  });
  participant.iconPath = vscode.Uri.joinPath(extensionUri, "extension/media/icon.png");
  return participant;
}

/** The answer to one message. */
class Turn {
  /** They grow as things happen, so they are true wherever the turn ends. */
  private readonly steps: Step[];
  private readonly taskId: string;
  private readonly scripts = vscode.workspace.getConfiguration("rooMcp").get<boolean>("scripts", false);
  private sendsImages: boolean;

  constructor(
    private readonly api: RooMcpApi,
    private readonly focus: Focus,
    private readonly model: vscode.LanguageModelChat,
    private readonly report: Report,
    private readonly token: vscode.CancellationToken,
    record: TurnRecord,
    private readonly save: () => Thenable<void>,
  ) {
    ({ steps: this.steps, taskId: this.taskId } = record);
    this.sendsImages = Boolean(newer.LanguageModelDataPart?.image) && !refusesImages(model);
  }

  async run(conversation: vscode.LanguageModelChatMessage[]): Promise<void> {
    try {
      await this.runSteps(conversation);
    } finally {
      if (!this.token.isCancellationRequested) this.report.waitingServers((await this.api.servers({}, this.token)).mcpServers);
    }
  }

  private async runSteps(conversation: vscode.LanguageModelChatMessage[]): Promise<void> {
    while (!this.token.isCancellationRequested) {
      if (this.steps.length === MAX_STEPS) throw new Error(`Paused after ${MAX_STEPS} steps. Send another message to continue.`);
      const { instructions, tools } = await this.fetchTools();
      const step: Step = { text: "", calls: [] };
      this.steps.push(step);
      const calls = await this.askModel([instructions, ...conversation], tools, step);
      if (calls.length === 0) return;
      for (const call of calls) {
        if (this.token.isCancellationRequested) return;
        const { consecutiveMistakes } = await this.callTool(call, step);
        if (consecutiveMistakes >= MAX_MISTAKES) {
          await this.api.endTask(this.taskId); // so that the next message gets three tries too
          throw new Error(`Stopped, because the model made ${MAX_MISTAKES} invalid tool calls in a row.`);
        }
      }
    }
  }

  /** Runs before every step, since the last may have created a server. */
  private async fetchTools(): Promise<{ instructions: vscode.LanguageModelChatMessage; tools: vscode.LanguageModelChatTool[] }> {
    const waitMs = this.steps.length === 0 ? WAIT_FOR_SERVERS_MS : 0;
    const definitions = await this.api.definitions({ discovery: "auto", scripts: this.scripts, waitMs }, this.token);
    const system = await this.api.systemPrompt({ discovery: definitions.discovery, scripts: this.scripts }, this.token);
    return {
      // The stable API has no system role.
      instructions: vscode.LanguageModelChatMessage.User(`${INSTRUCTIONS}\n\n${system}`),
      tools: (definitions.tools as OpenAiTool[]).map(({ function: { name, description = "", parameters } }) => ({ name, description, inputSchema: parameters })),
    };
  }

  /** The calls of a reply that breaks off are not run. */
  private async askModel(conversation: vscode.LanguageModelChatMessage[], tools: vscode.LanguageModelChatTool[], step: Step): Promise<Call[]> {
    const calls: Call[] = [];
    try {
      const messages = [...conversation, ...this.steps.flatMap((earlier) => stepMessages(earlier, this.sendsImages))];
      const response = await this.model.sendRequest(messages, { tools }, this.token);
      for await (const part of response.stream) {
        if (this.token.isCancellationRequested) break;
        if (part instanceof vscode.LanguageModelTextPart) {
          step.text += part.value;
          this.report.modelText(part.value);
        } else if (part instanceof vscode.LanguageModelToolCallPart) {
          calls.push({ callId: part.callId, name: part.name, input: part.input });
        }
      }
      return calls;
    } catch (error) {
      // Some models say only by an error that they take no images, or not these.
      const sentImages = this.sendsImages && this.steps.some(({ calls }) => calls.some(({ images }) => images?.length));
      if (!sentImages || step.text || this.token.isCancellationRequested) throw error;
      this.sendsImages = false;
      return this.askModel(conversation, tools, step);
    }
  }

  private async callTool(call: Call, step: Step): Promise<Result<"tools/call">> {
    const { name, input } = call;
    const record: Step["calls"][number] = { ...call, result: INTERRUPTED };
    step.calls.push(record);
    await this.save();
    const executionId = randomUUID();
    const { serverName, toolName, uri } = await this.api.preview({ executionId, name, arguments: JSON.stringify(input) });
    const title = serverName ? `${toolName ?? uri ?? name} (${serverName})` : name;
    this.report.progress(title);
    const options: CallOptions = { token: this.token, onProgress: ({ message }) => this.report.progress(title, message) };
    const send = () => this.api.call({ name, arguments: input, taskId: this.taskId, executionId, scripts: this.scripts }, options);
    const result = await this.focus.during(executionId, () => vscode.commands.executeCommand("workbench.action.chat.focusInput"), send);
    Object.assign(record, { result: result.text, images: result.images });
    await this.save();
    if (!this.token.isCancellationRequested) await this.report.result(title, result);
    return result;
  }
}
