// The activity-bar view. It forwards between the page and the sidecar.

import * as vscode from "vscode";
import type { FromView, ToView } from "../shared/messages";
import type { ViewMessage } from "../shared/protocol";
import type { Documents } from "./documents";
import { messageOf } from "./errors";
import { loadPage } from "./page";
import type { Focus } from "./prompts/focus";
import type { Sidecar } from "./sidecar/sidecar";

export const VIEW_ID = "rooMcp.servers";

const commands = {
  manageTrust: "workbench.trust.manage",
  showLog: "rooMcp.showLog",
  restartSidecar: "rooMcp.restartSidecar",
};

export class ServersView implements vscode.WebviewViewProvider {
  /** Set once the page listens. */
  private page?: vscode.Webview;
  private pendingReveal?: ToView;

  constructor(
    private readonly extensionUri: vscode.Uri,
    private readonly sidecar: Sidecar,
    private readonly documents: Documents,
    private readonly focus: Focus,
  ) {
    sidecar.on("webview/post", (post) => this.post(post));
    sidecar.on("servers/logged", (logged) => this.post({ type: "logged", ...logged }));
    sidecar.onDidChangeStatus((status) => this.post({ type: "sidecar", ...status }));
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const page = view.webview;
    page.onDidReceiveMessage((request: FromView) => this.receive(page, request));
    view.onDidDispose(() => {
      if (this.page === page) this.page = undefined;
    });
    loadPage(page, this.extensionUri, "settings");
  }

  async reveal(section?: "add" | "import"): Promise<void> {
    await vscode.commands.executeCommand(`${VIEW_ID}.focus`);
    if (!section) return;
    if (this.page) this.post({ type: "reveal", section });
    else this.pendingReveal = { type: "reveal", section };
  }

  private async receive(page: vscode.Webview, request: FromView): Promise<void> {
    if (request.method === "webview/message" && request.params.type === "webviewDidLaunch") this.greet(page);
    try {
      this.post({ type: "reply", id: request.id, result: (await this.serve(request)) ?? {} });
    } catch (error) {
      this.post({ type: "reply", id: request.id, error: messageOf(error) });
    }
  }

  /** Tells a page that has just loaded what it missed. */
  private greet(page: vscode.Webview): void {
    this.page = page;
    const { status } = this.sidecar;
    if (status && status.state !== "running") this.post({ type: "sidecar", ...status });
    if (this.pendingReveal) this.post(this.pendingReveal);
    this.pendingReveal = undefined;
  }

  private serve(request: FromView): Thenable<unknown> {
    switch (request.method) {
      case "webview/message":
        return this.forward(request.params);
      case "servers/log":
      case "completion/complete":
        return this.sidecar.request(request.method, request.params);
      case "openResource":
        return this.documents.open({ resource: request.params });
      case "openPrompt":
        return this.documents.open({ prompt: request.params });
      case "openImage":
        return this.sidecar.request("outputs/save", { dataUrl: request.params.dataUrl }).then(openFile);
      case "openOutput":
        return openFile(request.params);
      case "runCommand":
        return vscode.commands.executeCommand(commands[request.params.command]).then(() => undefined);
    }
  }

  private forward(message: ViewMessage): Promise<unknown> {
    const send = () => this.sidecar.request("webview/message", message);
    return message.type === "tryMcpTool" && message.executionId ? this.focus.during(message.executionId, `${VIEW_ID}.focus`, send) : send();
  }

  private post(message: ToView): void {
    void this.page?.postMessage(message);
  }
}

function openFile({ path }: { path: string }): Thenable<unknown> {
  return vscode.commands.executeCommand("vscode.open", vscode.Uri.file(path));
}
