// The page's only way out: messages to the extension, and state that outlives a reload.

interface EditorApi {
  postMessage(message: unknown): void;
  getState(): unknown;
  setState(state: unknown): void;
}

declare function acquireVsCodeApi(): EditorApi;

export const editor = acquireVsCodeApi();
