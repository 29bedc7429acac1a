// What a model has said and been told, in a form that survives as chat metadata.

import * as vscode from "vscode";
import { newer } from "../newer";
import type { UnfinishedTurns } from "./unfinished";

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
  /** What was attached to the user's message, as the model was given it. */
  attachments?: string[];
  steps: Step[];
}

interface EarlierTurn {
  prompt: string;
  record?: TurnRecord;
}

/** A turn that a reload cut short has no metadata, so its record comes from `unfinished`. */
export function earlierTurns(history: vscode.ChatContext["history"], unfinished: UnfinishedTurns): EarlierTurn[] {
  const prompts: string[] = [];
  return history.flatMap((turn, i) => {
    if (!("prompt" in turn)) return [];
    prompts.push(turn.prompt);
    return { prompt: turn.prompt, record: recordOf(history[i + 1]) ?? unfinished.find(prompts) };
  });
}

/** Images go to the model in the turn that made them, and are not stored with the chat. */
export function withoutImages(record: TurnRecord): TurnRecord {
  return { ...record, steps: record.steps.map(({ text, calls }) => ({ text, calls: calls.map((call) => ({ ...call, images: undefined })) })) };
}

export function historyMessages(turns: EarlierTurn[]): vscode.LanguageModelChatMessage[] {
  return turns.flatMap(({ prompt, record }) => [userMessage(prompt, record?.attachments), ...(record?.steps.flatMap((step) => stepMessages(step, false)) ?? [])]);
}

export function userMessage(prompt: string, attachments: string[] = []): vscode.LanguageModelChatMessage {
  return vscode.LanguageModelChatMessage.User([prompt, ...attachments].join("\n\n"));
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

function recordOf(turn?: vscode.ChatContext["history"][number]): TurnRecord | undefined {
  return turn && "result" in turn ? (turn.result.metadata?.turn as TurnRecord | undefined) : undefined;
}

function imageNote(): vscode.LanguageModelTextPart {
  return new vscode.LanguageModelTextPart("[An image that the user has been shown, and that cannot be sent to you.]");
}

function imagePart(dataUrl: string): unknown {
  const mimeType = dataUrl.slice("data:".length, dataUrl.indexOf(";"));
  return newer.LanguageModelDataPart?.image?.(Buffer.from(dataUrl.slice(dataUrl.indexOf(",") + 1), "base64"), mimeType);
}
