// The panes of the side bar, and the page in the editor area that they open.

import * as vscode from "vscode";
import type { FromView, Route, ToView, ViewName } from "../../shared/messages";
import { openFile } from "../configFiles";
import type { Documents } from "../documents";
import { loadPage } from "../page";
import type { Focus } from "../prompts/focus";
import type { Sidecar } from "../../client/sidecar";
import { isLaunch, Relay } from "./relay";

const PAGE_TYPE = "rooMcp.page";
const panes = ["servers", "agents", "activity"] as const;
const titles = { add: "Add a Server", settings: "Settings", setup: "Set Up Agents" };

const commands = {
  manageTrust: "workbench.trust.manage",
  showLog: "rooMcp.showLog",
  showPrompt: "rooMcp.showQuestion",
  restartSidecar: "rooMcp.restartSidecar",
};

export class Views implements vscode.Disposable {
  private readonly relay: Relay;
  private readonly registrations: vscode.Disposable;
  private page?: vscode.WebviewPanel;
  /** Where to go once the page has loaded. */
  private pendingRoute?: Route;
  private pageListens = false;

  constructor(
    private readonly extensionUri: vscode.Uri,
    sidecar: Sidecar,
    documents: Documents,
    private readonly focus: Focus,
  ) {
    this.relay = new Relay(sidecar, {
      openPage: (route) => this.open(route),
      closePage: () => this.close(),
      openResource: (resource, token) => documents.open({ resource }, token),
      openPrompt: (prompt, token) => documents.open({ prompt }, token),
      openImage: async ({ dataUrl }) => openFile(await sidecar.request("outputs/save", { dataUrl })),
      openFile,
      pickFile: async () => ({ path: (await vscode.window.showOpenDialog({ title: "Import Servers from a File" }))?.[0]?.fsPath }),
      runCommand: async ({ command }) => void (await vscode.commands.executeCommand(commands[command])),
    });
    const options = { webviewOptions: { retainContextWhenHidden: true } };
    this.registrations = vscode.Disposable.from(
      ...panes.map((name) => vscode.window.registerWebviewViewProvider(`rooMcp.${name}`, { resolveWebviewView: (view) => this.load(view, name) }, options)),
      vscode.window.registerWebviewPanelSerializer(PAGE_TYPE, { deserializeWebviewPanel: (panel) => Promise.resolve(this.restore(panel)) }),
    );
  }

  /** As in the Extensions view, one tab shows whatever was opened last. */
  open(route: Route): void {
    const page = this.page ?? this.adopt(vscode.window.createWebviewPanel(PAGE_TYPE, "", vscode.ViewColumn.Active, { retainContextWhenHidden: true, enableFindWidget: true }));
    page.title = `MCP: ${route.page === "server" ? route.server.serverName : titles[route.page]}`;
    page.reveal();
    this.pendingRoute = route;
    this.navigate();
  }

  dispose(): void {
    this.registrations.dispose();
  }

  private async close(): Promise<void> {
    this.page?.dispose();
    await vscode.commands.executeCommand("rooMcp.servers.focus");
  }

  /** VS Code restores a tab only when it is shown, which may be after a new one was opened. */
  private restore(panel: vscode.WebviewPanel): void {
    if (this.page) panel.dispose();
    else this.adopt(panel);
  }

  private adopt(panel: vscode.WebviewPanel): vscode.WebviewPanel {
    this.page = panel;
    this.pageListens = false;
    panel.iconPath = vscode.Uri.joinPath(this.extensionUri, "extension/media/icon.png");
    panel.onDidDispose(() => (this.page = undefined));
    panel.webview.onDidReceiveMessage((request: FromView) => {
      this.pageListens ||= isLaunch(request);
      this.navigate();
    });
    this.load(panel, "page");
    return panel;
  }

  private navigate(): void {
    if (!this.pageListens || !this.pendingRoute) return;
    void this.page?.webview.postMessage({ type: "navigate", route: this.pendingRoute } satisfies ToView);
    this.pendingRoute = undefined;
  }

  private load(view: vscode.WebviewView | vscode.WebviewPanel, name: ViewName): void {
    const { webview } = view;
    const connection = this.relay.connect((message) => void webview.postMessage(message));
    webview.onDidReceiveMessage((request: FromView) => {
      const receive = () => connection.receive(request);
      const trial = request.method === "webview/message" && request.params.type === "tryMcpTool" && request.params.executionId;
      return trial ? this.focus.during(trial, () => this.page?.reveal(), receive) : receive();
    });
    view.onDidDispose(() => connection.dispose());
    loadPage(webview, this.extensionUri, name);
  }
}
