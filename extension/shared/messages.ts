// What passes between the extension host and its webviews.

import type {
  ApprovalAnswer,
  ApprovalPrompt,
  CompleteParams,
  Completion,
  ConsentAnswer,
  ConsentRequest,
  ElicitationAnswer,
  ElicitationPrompt,
  Empty,
  GetPromptParams,
  Logged,
  Post,
  ReadParams,
  RecentCall,
  SecretAnswer,
  SecretRequest,
  ServerLog,
  ServerRef,
  ViewMessage,
} from "./protocol";

/** The panes of the side bar, and the one page in the editor area. */
export type ViewName = "servers" | "agents" | "activity" | "page";

export type ServerTab = "tools" | "resources" | "prompts" | "access" | "log" | "options";

/** What the page shows. */
export type Route =
  | { page: "server"; server: ServerRef; tab?: ServerTab; filter?: string; item?: string }
  | { page: "add"; tab?: "command" | "import" | "registry" }
  | { page: "settings" }
  | { page: "setup" };

/** The requests of a view that go to the sidecar unchanged. */
export interface SidecarRequests {
  "webview/message": { params: ViewMessage; result: Empty };
  "servers/log": { params: ServerRef; result: ServerLog };
  "completion/complete": { params: CompleteParams; result: Completion };
}

/** The requests of a view that only the editor can serve. */
export interface EditorRequests {
  openPage: { params: Route; result: Empty };
  closePage: { params: Empty; result: Empty };
  /** Reads a resource or template and shows it in an editor that follows its updates. */
  openResource: { params: Pick<ReadParams, "serverName" | "uri" | "variables">; result: Empty };
  /** Fills in a prompt and shows it in an editor. */
  openPrompt: { params: GetPromptParams; result: Empty };
  /** Shows a result's image in an editor. */
  openImage: { params: { dataUrl: string }; result: Empty };
  openFile: { params: { path: string; line?: number }; result: Empty };
  pickFile: { params: Empty; result: { path?: string } };
  runCommand: { params: { command: "manageTrust" | "showLog" | "showPrompt" | "restartSidecar" }; result: Empty };
}

export interface ViewRequests extends SidecarRequests, EditorRequests {
  /** Abandons an earlier request of the same view. */
  cancel: { params: { id: number }; result: Empty };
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
  /** The calls that were under way when a sidecar stopped. */
  | { type: "interrupted"; calls: RecentCall[] }
  | { type: "navigate"; route: Route };

export interface Prompts {
  approval: { request: ApprovalPrompt; answer: ApprovalAnswer };
  consent: { request: ConsentRequest; answer: ConsentAnswer };
  elicitation: { request: ElicitationPrompt; answer: ElicitationAnswer };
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
