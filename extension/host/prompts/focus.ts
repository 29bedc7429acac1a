// Gives the keyboard back when the prompt panel closes. VS Code does not say
// where it was, so it goes to the place that made the call.

import * as vscode from "vscode";

export class Focus {
  private readonly commands = new Map<string | undefined, string>();

  /** Runs a call that was made in the place which `command` focuses. */
  async during<T>(executionId: string, command: string, call: () => Promise<T>): Promise<T> {
    this.commands.set(executionId, command);
    try {
      return await call();
    } finally {
      this.commands.delete(executionId);
    }
  }

  giveBack(executionId: string | undefined): void {
    void vscode.commands.executeCommand(this.commands.get(executionId) ?? "workbench.action.focusActiveEditorGroup");
  }
}
