// Sends each approval question to whoever shows it for that call.

import type { CancellationToken } from "vscode-jsonrpc/node";
import type { ApprovalAnswer, ApprovalQuestion } from "../shared/protocol";

type Ask = (question: ApprovalQuestion, token: CancellationToken) => PromiseLike<ApprovalAnswer> | ApprovalAnswer;

export class Approvals {
  private readonly running = new Map<string, Ask | undefined>();

  constructor(private readonly askInPanel: Ask) {}

  async ask(question: ApprovalQuestion, token: CancellationToken): Promise<ApprovalAnswer> {
    return (this.running.get(question.executionId) ?? this.askInPanel)(question, token);
  }

  /** Runs a call whose questions go to `ask`, or to the panel without one. */
  async during<T>(executionId: string, ask: Ask | undefined, call: () => Promise<T>): Promise<T> {
    // A shared id would let one caller answer for another.
    if (this.running.has(executionId)) throw new Error(`A running call has the executionId "${executionId}" already.`);
    this.running.set(executionId, ask);
    try {
      return await call();
    } finally {
      this.running.delete(executionId);
    }
  }
}
