// Shows the first waiting prompt in the editor area, for as long as there is one.

import * as vscode from "vscode";
import type { FromPromptPanel, Prompt, ToPromptPanel } from "../../shared/messages";
import { loadPage } from "../page";
import type { Focus } from "./focus";
import type { PromptQueue } from "./queue";

const titles: Record<Prompt["kind"], string> = {
  approval: "MCP: Approve a Call",
  consent: "MCP: Start Project Servers",
  elicitation: "MCP: A Server Needs Input",
  secret: "MCP: Enter a Secret",
};

export class PromptPanel implements vscode.Disposable {
  private panel?: vscode.WebviewPanel;

  constructor(
    private readonly extensionUri: vscode.Uri,
    private readonly queue: PromptQueue,
    private readonly keyboard: Focus,
  ) {
    queue.onDidChange(() => this.update());
  }

  focus(): void {
    this.panel?.reveal();
  }

  dispose(): void {
    this.queue.refuseAll();
  }

  private update(): void {
    const { current, length } = this.queue;
    void vscode.commands.executeCommand("setContext", "rooMcp.promptWaiting", length > 0);
    if (!current) {
      const panel = this.panel;
      this.panel = undefined;
      panel?.dispose();
      return;
    }
    this.panel ??= this.open(titles[current.kind]);
    this.panel.title = titles[current.kind];
    // A panel that is behind another tab stays there, since the user may be typing in that tab.
    void this.panel.webview.postMessage({ type: "prompt", current, waiting: length - 1 } satisfies ToPromptPanel);
  }

  private answer({ id, answer }: Extract<FromPromptPanel, { type: "answer" }>): void {
    const { current } = this.queue;
    this.queue.answer(id, answer);
    if (current && !this.panel) this.keyboard.giveBack("executionId" in current.request ? current.request.executionId : undefined);
  }

  private open(title: string): vscode.WebviewPanel {
    // It does not take the focus, so keys meant for something else cannot answer it.
    const place = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
    const panel = vscode.window.createWebviewPanel("rooMcp.prompts", title, place, { retainContextWhenHidden: true });
    panel.iconPath = vscode.Uri.joinPath(this.extensionUri, "extension/media/icon.png");
    panel.webview.onDidReceiveMessage((message: FromPromptPanel) => {
      if (message.type === "answer") this.answer(message);
      else this.update();
    });
    panel.onDidDispose(() => {
      if (this.panel !== panel) return;
      this.panel = undefined;
      this.queue.refuseAll();
    });
    loadPage(panel.webview, this.extensionUri, "prompts");
    return panel;
  }
}
