// The state of one pane, or of the page.

import type { Route, ToView, ViewName } from "../../shared/messages";
import type { Activity, Agent, SetupPost, ImportSource, LogEntry, McpServer, Overview, RecentCall, RegistryPost, ServerRef, StatePost, Update } from "../../shared/protocol";
import { editor } from "../common/editor";
import { Page } from "../common/page";
import type { Draft } from "../form/form";

export type Settings = Omit<StatePost["state"], "mcpServers">;
export type Reply = Extract<ToView, { type: "reply" }>;

export interface Trial extends Draft {
  /** The text of the JSON editor, while that is shown in place of the form. */
  json?: string;
  executionId?: string;
}

/** The user's place in the view. All of it is saved, so that it outlasts a reload. */
export interface Place {
  route?: Route;
  filter: string;
  /** The sections that the user has opened or closed. */
  open: Record<string, boolean>;
  /** How many items of a long list are shown. */
  shown: Record<string, number>;
  /** What has been typed, by form and field. */
  typed: Record<string, Record<string, string>>;
  trials: Record<string, Trial>;
  scroll: number;
  focus?: string;
}

interface State {
  // The latest that the sidecar has told.
  settings?: Settings;
  overview?: Overview;
  servers: McpServer[];
  /** By execution id, newest first. */
  calls: Map<string, RecentCall>;
  interrupted: RecentCall[];
  logs: Map<string, LogEntry[]>;
  imports?: ImportSource[];
  /** The file that was searched for them, or "" for the usual places. */
  importPath: string;
  listings?: RegistryPost;
  updates?: Update[];
  agents?: Agent[];
  setup?: SetupPost;
  secretNames?: string[];
  /** The activity log, oldest first, and the session in it that is this window's. */
  activity: Activity[];
  session?: string;
  outage?: Extract<ToView, { type: "sidecar" }>;
  /** What was fetched from one sidecar is fetched again from the next. */
  sidecarStarts: number;

  // Requests to the host. All but the first two are by the key of the control that made them.
  lastRequestId: number;
  awaited: Map<number, (reply: Reply) => void>;
  /** The latest attempt of each control. */
  busy: Map<string, Promise<unknown>>;
  openings: Map<string, AbortController>;
  errors: Map<string, string>;
  /** Choices that are being saved. */
  unsaved: Map<string, { value: unknown }>;

  // What the user is in the middle of. A reload forgets all but the place.
  place: Place;
  /** Like `place.typed`, but never saved. */
  secrets: Place["typed"];
  /** The entry whose deletion awaits a yes. */
  deleting?: string;
  /** A setting that is saved only once its field is left. */
  typing?: { key: string; text: string };
  /** The call that was just made from a form, whose result is scrolled into view. */
  followedCall?: string;
  /** Only the focused field has suggestions. */
  suggestions?: { key: string; values: string[]; active: number };
}

export const viewName = document.body.dataset.view as ViewName;

const { route, filter = "", open = {}, shown = {}, typed = {}, trials = {}, scroll = 0, focus } = (editor.getState() ?? {}) as Partial<Place>;

export const page = new Page<State>({
  servers: [],
  calls: new Map(),
  interrupted: [],
  activity: [],
  logs: new Map(),
  importPath: "",
  sidecarStarts: 0,
  lastRequestId: Date.now(), // a reply to the page before a reload must settle nothing here
  awaited: new Map(),
  busy: new Map(),
  openings: new Map(),
  errors: new Map(),
  unsaved: new Map(),
  secrets: {},
  place: { route, filter, open, shown, typed, trials, scroll, focus },
});

export const { state } = page;

export function refOf({ name, source, projectPath }: McpServer): ServerRef {
  return { serverName: name, source, projectPath };
}

/** Names an entry, or a part of one, among the page's controls and in its state. */
export function keyOf({ serverName, source, projectPath }: ServerRef, ...parts: string[]): string {
  return `server ${JSON.stringify([serverName, source, projectPath ?? ""])}${parts.map((part) => ` ${JSON.stringify(part)}`).join("")}`;
}
