// What a model has said and been told, in a form that survives as chat metadata.

import * as vscode from "vscode";
import { newer } from "../newer";

export interface Call {
  callId: string;
  name: string;
  input: object;
}

/** One reply of the model, with the results of its calls. */
export interface Step {
  text: string;
  calls: (Call & { result: string; images?: string[] })[];
}

export interface TurnRecord {
  /** A chat is one task: what is allowed "for this task" holds for its later messages. */
  taskId: string;
  steps: Step[];
}

type History = vscode.ChatContext["history"];

export function taskOf(history: History): string | undefined {
  return history.map(recordOf).findLast(Boolean)?.taskId;
}

/** Images go to the model in the turn that made them, and are not stored with the chat. */
export function toRecord(taskId: string, steps: Step[]): TurnRecord {
  return { taskId, steps: steps.map(({ text, calls }) => ({ text, calls: calls.map((call) => ({ ...call, images: undefined })) })) };
}

export function historyMessages(history: History): vscode.LanguageModelChatMessage[] {
  return history.flatMap((turn) => ("prompt" in turn ? [userMessage(turn)] : (recordOf(turn)?.steps.flatMap((step) => stepMessages(step, false)) ?? [])));
}

/** Attached files are named, so that the model can read them with a tool. */
export function userMessage({ prompt, references }: Pick<vscode.ChatRequest, "prompt" | "references">): vscode.LanguageModelChatMessage {
  const attached = references.flatMap(({ value }) => {
    if (typeof value === "string") return [`Attached: ${value}`];
    const uri = value instanceof vscode.Location ? value.uri : value;
    return uri instanceof vscode.Uri && uri.scheme === "file" ? [`Attached file: ${uri.fsPath}`] : [];
  });
  return vscode.LanguageModelChatMessage.User([prompt, ...attached].join("\n\n"));
}

export function stepMessages({ text, calls }: Step, withImages: boolean): vscode.LanguageModelChatMessage[] {
  const said = [
    ...(text ? [new vscode.LanguageModelTextPart(text)] : []),
    ...calls.map(({ callId, name, input }) => new vscode.LanguageModelToolCallPart(callId, name, input)),
  ];
  const results = calls.map(
    ({ callId, result, images = [] }) =>
      new vscode.LanguageModelToolResultPart(callId, [new vscode.LanguageModelTextPart(result), ...images.map(withImages ? imagePart : imageNote)]),
  );
  return [vscode.LanguageModelChatMessage.Assistant(said), vscode.LanguageModelChatMessage.User(results)].filter(({ content }) => content.length > 0);
}

function recordOf(turn: History[number]): TurnRecord | undefined {
  return "result" in turn ? (turn.result.metadata?.turn as TurnRecord | undefined) : undefined;
}

function imageNote(): vscode.LanguageModelTextPart {
  return new vscode.LanguageModelTextPart("[An image that the user has been shown, and that cannot be sent to you.]");
}

function imagePart(dataUrl: string): unknown {
  const mimeType = dataUrl.slice("data:".length, dataUrl.indexOf(";"));
  return newer.LanguageModelDataPart?.image?.(Buffer.from(dataUrl.slice(dataUrl.indexOf(",") + 1), "base64"), mimeType);
}
