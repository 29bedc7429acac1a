// Gives the keyboard back when the prompt panel closes. VS Code does not say
// where it was, so it goes to the place that made the call.

import * as vscode from "vscode";

export class Focus {
  private readonly places = new Map<string | undefined, () => unknown>();

  /** Runs a call that was made in the place which `focus` gives the keyboard to. */
  async during<T>(executionId: string, focus: () => unknown, call: () => Promise<T>): Promise<T> {
    this.places.set(executionId, focus);
    try {
      return await call();
    } finally {
      this.places.delete(executionId);
    }
  }

  giveBack(executionId: string | undefined): void {
    const focus = this.places.get(executionId) ?? (() => vscode.commands.executeCommand("workbench.action.focusActiveEditorGroup"));
    focus();
  }
}
