// Shares the sidecar's one subscription to a resource among its listeners.

import type { Disposable } from "vscode-jsonrpc/node";
import type { Resource } from "../shared/protocol";
import type { Sidecar } from "./sidecar/sidecar";

interface Subscriber {
  resource: Resource;
  listener: () => void;
}

export class Subscriptions {
  private readonly subscribers = new Set<Subscriber>();
  /** The sidecar takes these requests in any order, so each waits for the last about its resource. */
  private readonly lastRequests = new Map<string, Promise<unknown>>();

  constructor(private readonly sidecar: Sidecar) {
    sidecar.on("resources/updated", (resource) => this.of(resource).forEach(({ listener }) => listener()));
    sidecar.onDidStart(() => {
      for (const subscriber of this.subscribers) {
        // A server that is gone has no updates to miss.
        this.send("resources/subscribe", subscriber.resource).then(() => this.subscribers.has(subscriber) && subscriber.listener(), () => {});
      }
    });
  }

  async add(resource: Resource, listener: () => void): Promise<Disposable> {
    const subscriber = { resource, listener };
    await this.send("resources/subscribe", resource);
    this.subscribers.add(subscriber);
    return {
      dispose: () => {
        // This fails only with the sidecar, whose subscriptions end with it.
        if (this.subscribers.delete(subscriber)) this.send("resources/unsubscribe", resource).catch(() => {});
      },
    };
  }

  private of(resource: Resource): Subscriber[] {
    return [...this.subscribers].filter((subscriber) => keyOf(subscriber.resource) === keyOf(resource));
  }

  private send(method: "resources/subscribe" | "resources/unsubscribe", resource: Resource): Promise<unknown> {
    const key = keyOf(resource);
    const stillWanted = () => method === "resources/unsubscribe" && this.of(resource).length > 0;
    const request = Promise.resolve(this.lastRequests.get(key)).then(() => (stillWanted() ? undefined : this.sidecar.request(method, resource)));
    const settled: Promise<unknown> = request.catch(() => {}).then(() => this.lastRequests.get(key) === settled && this.lastRequests.delete(key));
    this.lastRequests.set(key, settled);
    return request;
  }
}

export function keyOf({ serverName, uri }: Resource): string {
  return JSON.stringify([serverName, uri]);
}
