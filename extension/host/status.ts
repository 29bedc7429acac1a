// The status-bar item: whatever most needs the user, or else the count of tools.

import * as vscode from "vscode";
import type { Overview } from "../shared/protocol";
import type { PromptQueue } from "./prompts/queue";
import type { Sidecar, SidecarStatus } from "../client/sidecar";

interface Summary {
  icon: string;
  text: string;
  tooltip: string;
  alert?: "error" | "warning";
  command?: string;
}

export function showStatus(sidecar: Sidecar, queue: PromptQueue): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right);
  item.name = "Roo MCP";
  let overview: Overview | undefined;

  function update() {
    const summary = summarize(sidecar.status, queue.length, overview);
    if (!summary) return item.hide();
    item.text = `$(${summary.icon}) MCP: ${summary.text}`;
    item.tooltip = summary.tooltip;
    item.backgroundColor = summary.alert && new vscode.ThemeColor(`statusBarItem.${summary.alert}Background`);
    item.command = summary.command ?? "rooMcp.showServers";
    item.show();
  }

  return vscode.Disposable.from(
    sidecar.on("webview/post", (post) => {
      if (post.type !== "mcpServers") return;
      overview = post.overview;
      update();
    }),
    sidecar.onDidChangeStatus(update),
    queue.onDidChange(update),
    item,
  );
}

function summarize(status: SidecarStatus | undefined, prompts: number, overview?: Overview): Summary | undefined {
  if (status?.state === "failed") return { icon: "error", text: "stopped", tooltip: status.message ?? "", alert: "error" };
  if (status?.state === "restarting") return { icon: "sync~spin", text: "restarting", tooltip: status.message ?? "" };
  if (prompts > 0) {
    const tooltip = "Show the prompt that is waiting for you";
    return { icon: "question", text: count(prompts, "prompt"), tooltip, alert: "warning", command: "rooMcp.showQuestion" };
  }
  if (!overview) return undefined;
  const { problems, failing, waiting, toolCount, serverCount, estimatedTokens } = overview;
  if (problems.length > 0) {
    const tooltip = problems.map(({ path, message }) => `${path}: ${message}`).join("\n");
    return { icon: "error", text: "config error", tooltip, alert: "error" };
  }
  if (failing.length > 0) return { icon: "error", text: `${failing.length} failing`, tooltip: `Failing: ${failing.join(", ")}`, alert: "error" };
  if (waiting.length > 0) return { icon: "bell", text: `${waiting.length} waiting`, tooltip: `Waiting for you: ${waiting.join(", ")}` };
  if (serverCount === 0) return undefined;
  return { icon: "plug", text: count(toolCount, "tool"), tooltip: `${count(serverCount, "server")}, about ${estimatedTokens} tokens` };
}

function count(n: number, noun: string): string {
  return `${n} ${noun}${n === 1 ? "" : "s"}`;
}
