// Routes each approval prompt to the handler of its call.

/** @import { AskApproval, CancellationToken } from "../api" */
/** @import { HostRequests } from "../shared/protocol" */

class Approvals {
  #byDefault;
  /** @type {Map<string, AskApproval | undefined>} */
  #running = new Map();

  /** @param {AskApproval} byDefault Handles the calls that have no handler of their own. */
  constructor(byDefault) {
    this.#byDefault = byDefault;
  }

  /**
   * @param {HostRequests["askApproval"]["params"]} request
   * @param {CancellationToken} token
   */
  async ask(request, token) {
    return (this.#running.get(request.executionId) ?? this.#byDefault)(request, token);
  }

  /**
   * Runs a call whose prompts go to `ask`.
   * @template T
   * @param {string} executionId
   * @param {AskApproval | undefined} ask
   * @param {() => Promise<T>} call
   */
  async during(executionId, ask, call) {
    // With a shared id, one caller could answer for another.
    if (this.#running.has(executionId)) throw new Error(`A running call has the executionId "${executionId}" already.`);
    this.#running.set(executionId, ask);
    try {
      return await call();
    } finally {
      this.#running.delete(executionId);
    }
  }
}

module.exports = { Approvals };
