// What passes between the extension host and its two webviews.

import type {
  ApprovalAnswer,
  ApprovalQuestion,
  CompleteParams,
  Completion,
  ConsentAnswer,
  ConsentRequest,
  ElicitationAnswer,
  ElicitationQuestion,
  Empty,
  GetPromptParams,
  Logged,
  Post,
  ReadParams,
  SecretAnswer,
  SecretRequest,
  ServerLog,
  ServerParams,
  ViewMessage,
} from "./protocol";

/** What the settings view may ask for. The first three go to the sidecar unchanged. */
export interface ViewRequests {
  "webview/message": { params: ViewMessage; result: Empty };
  "servers/log": { params: ServerParams; result: ServerLog };
  "completion/complete": { params: CompleteParams; result: Completion };
  /** Reads a resource or template and shows it in an editor that follows its updates. */
  openResource: { params: Pick<ReadParams, "serverName" | "uri" | "variables">; result: Empty };
  /** Fills in a prompt and shows it in an editor. */
  openPrompt: { params: GetPromptParams; result: Empty };
  /** Shows a result's image in an editor. */
  openImage: { params: { dataUrl: string }; result: Empty };
  /** Shows the whole of a recent call's output, which is in its `outputFile`. */
  openOutput: { params: { path: string }; result: Empty };
  runCommand: { params: { command: "manageTrust" | "showLog" | "restartSidecar" }; result: Empty };
}

export type FromView = {
  [Method in keyof ViewRequests]: { id: number; method: Method; params: ViewRequests[Method]["params"] };
}[keyof ViewRequests];

export type ToView =
  | Post
  | { type: "reply"; id: number; result?: unknown; error?: string }
  | ({ type: "logged" } & Logged)
  /** On "running" the view sends webviewDidLaunch again, since the sidecar is a new one. */
  | { type: "sidecar"; state: "running" | "restarting" | "failed"; message?: string }
  /** From a palette command. */
  | { type: "reveal"; section: "add" | "import" };

export interface Prompts {
  approval: { request: ApprovalQuestion; answer: ApprovalAnswer };
  consent: { request: ConsentRequest; answer: ConsentAnswer };
  elicitation: { request: ElicitationQuestion; answer: ElicitationAnswer };
  secret: { request: SecretRequest; answer: SecretAnswer };
}

export type Prompt = {
  [Kind in keyof Prompts]: { id: number; kind: Kind; request: Prompts[Kind]["request"] };
}[keyof Prompts];

/** The prompt panel shows the first of the queue. */
export interface ToPromptPanel {
  type: "prompt";
  current: Prompt;
  waiting: number;
}

export type FromPromptPanel =
  | { type: "ready" }
  | { type: "answer"; id: number; answer: Prompts[keyof Prompts]["answer"] };
