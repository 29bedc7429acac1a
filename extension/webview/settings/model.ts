// The latest that the sidecar has posted.

import type { ToView } from "../../shared/messages";
import type { CallsPost, ImportSource, McpServer, Overview, RecentCall, ServerParams, StatePost } from "../../shared/protocol";

export type Settings = Omit<StatePost["state"], "mcpServers">;

interface Model {
  settings?: Settings;
  overview?: Overview;
  servers: McpServer[];
  /** By execution id, newest first. */
  calls: Map<string, RecentCall>;
  imports?: ImportSource[];
  outage?: Extract<ToView, { type: "sidecar" }>;
}

export const model: Model = { servers: [], calls: new Map() };

export function updateCalls({ ids, calls }: CallsPost): void {
  for (const call of calls) model.calls.set(call.executionId, call);
  const remaining = ids.flatMap((id) => model.calls.get(id) ?? []);
  model.calls = new Map(remaining.map((call) => [call.executionId, call]));
}

export function refOf({ name, source, projectPath }: McpServer): ServerParams {
  return { serverName: name, source, projectPath };
}

/** Names an entry, or a part of one, among the page's controls and in its memory. */
export function keyOf({ serverName, source, projectPath }: ServerParams, ...parts: string[]): string {
  return JSON.stringify([serverName, source, projectPath ?? "", ...parts]);
}
