// The prompts that wait for the user, oldest first. It knows nothing of how they are shown.

import { Emitter, type CancellationToken } from "vscode-jsonrpc/node";
import type { Prompt, Prompts } from "../../shared/messages";

type Answer = Prompts[keyof Prompts]["answer"];

const refusals: { [Kind in keyof Prompts]: Prompts[Kind]["answer"] } = {
  approval: { approved: false },
  consent: { approved: false },
  elicitation: { action: "cancel" },
  secret: {},
};

export class PromptQueue {
  private readonly waiting = new Map<number, { prompt: Prompt; settle(answer: Answer): void }>();
  private readonly changed = new Emitter<void>();
  private lastId = 0;

  readonly onDidChange = this.changed.event;

  get current(): Prompt | undefined {
    const [first] = this.waiting.values();
    return first?.prompt;
  }

  get length(): number {
    return this.waiting.size;
  }

  /** A prompt that is withdrawn leaves the queue as refused. */
  ask<Kind extends keyof Prompts>(kind: Kind, request: Prompts[Kind]["request"], token: CancellationToken): Promise<Prompts[Kind]["answer"]> {
    if (token.isCancellationRequested) return Promise.resolve(refusals[kind]);
    return new Promise((resolve) => {
      const id = ++this.lastId;
      const withdrawal = token.onCancellationRequested(() => this.answer(id, refusals[kind]));
      this.waiting.set(id, {
        prompt: { id, kind, request } as Prompt,
        settle(answer) {
          withdrawal.dispose();
          resolve(answer);
        },
      });
      this.changed.fire();
    });
  }

  /** An answer that comes after its prompt has left counts for nothing. */
  answer(id: number, answer: Answer): void {
    this.waiting.get(id)?.settle(answer);
    if (this.waiting.delete(id)) this.changed.fire();
  }

  refuseAll(): void {
    this.waiting.forEach((entry) => entry.settle(refusals[entry.prompt.kind]));
    this.waiting.clear();
    this.changed.fire();
  }
}
