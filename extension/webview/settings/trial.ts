// Calls a tool with arguments that the user enters. The call takes the same path as a model's, approval included.

import { html, nothing, type TemplateResult } from "lit";
import { button, field, link, textArea } from "../common/controls";
import { control, whenShown } from "../common/page";
import { errorText } from "../common/texts";
import { focusIn, schemaForm, validate, type Form } from "../form/form";
import type { Shape } from "../form/shape";
import { blank } from "../form/slot";
import { jsonProblem, parse, stringify } from "../form/value";
import { callOf, callOutcome } from "./calls";
import { discard, remember } from "./place";
import { errorAt, isBusy, send } from "./requests";
import { page, state, type Trial } from "./state";

function formOf(key: string, shape: Shape, draft: Trial): Form {
  return { key, shape, draft, page, changed: () => remember() };
}

export function beginTrial(key: string, shape: Shape): void {
  const draft = (state.place.trials[key] = { value: blank(shape) });
  remember();
  page.afterDraw(() => control(key)?.focus());
  focusIn(formOf(key, shape, draft));
}

function problemOf(json: string): string | undefined {
  return jsonProblem(json) ?? (parse(json).kind === "object" ? undefined : "The arguments must be an object, in { and }.");
}

export function trial(key: string, serverName: string, toolName: string, shape: Shape, draft: Trial): TemplateResult {
  const run = (): void => {
    if (isBusy(key)) return;
    if (draft.json !== undefined && problemOf(draft.json)) return page.focus(`${key} json`);
    if (draft.json === undefined && !validate(form)) return;
    const executionId = crypto.randomUUID();
    draft.executionId = state.followedCall = executionId;
    remember();
    void send(key, { type: "tryMcpTool", serverName, toolName, executionId, arguments: draft.json ?? stringify(draft.value) });
  };
  const switchEditor = (): void => {
    const { json, value } = draft;
    if (json !== undefined && json !== stringify(value)) {
      // The form could not show it, and going back to the last that it could would drop an edit.
      if (problemOf(json)) return page.focus(`${key} json`);
      draft.value = parse(json);
    }
    draft.json = json === undefined ? stringify(value) : undefined;
    remember();
  };
  const form = { ...formOf(key, shape, draft), submit: run };
  const call = callOf(draft.executionId);
  const reveal = (): void => page.afterDraw(() => control(`${key} result`)?.scrollIntoView({ block: "nearest" }));
  return html`${draft.json === undefined ? schemaForm(form) : jsonEditor(key, draft, draft.json)}
    <div class="buttons">
      ${button({ key, label: `Run ${toolName}`, text: "Run", disabled: isBusy(key), press: run })}
      ${link({ key: `${key} editor`, label: draft.json === undefined ? "Edit as JSON" : "Use the form", press: switchEditor })}
      ${link({ key: `${key} close`, label: `Close the form of ${toolName}`, text: "Close", press: () => discard(key) })}
    </div>
    <p class="keys muted small">Shift+Enter adds a line.</p>
    ${errorAt(key)} ${call ? callOutcome(call, key) : nothing}
    ${call && call.executionId === state.followedCall ? whenShown([call.executionId, call.status], reveal) : nothing}`;
}

function jsonEditor(key: string, draft: Trial, json: string): TemplateResult {
  const change = (text: string): void => {
    draft.json = text;
    remember();
  };
  const problem = problemOf(json);
  const editor = textArea({ key: `${key} json`, label: "Arguments as JSON", code: true, value: json, invalid: Boolean(problem), change });
  return html`${field("Arguments", editor)}${errorText(problem)}`;
}
