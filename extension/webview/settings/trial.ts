// Calls a tool with arguments that the user enters. The call takes the same path as a model's, approval included.

import { html, nothing, type TemplateResult } from "lit";
import { button, fault, field, link, textArea } from "../common/controls";
import { asText } from "../common/loose";
import { control, redraw } from "../common/page";
import type { Field } from "../form/fields";
import { schemaForm, validate, type Form } from "../form/form";
import { jsonProblem, slotOf, toJson } from "../form/values";
import { callOutcome } from "./calls";
import { bind, changed, discardDraft, draftOf } from "./memory";
import { model } from "./model";
import { errorAt, isBusy, send } from "./requests";

export function beginTrial(key: string, [first]: Field[]): void {
  draftOf(key);
  changed();
  redraw(() => control(first ? key + slotOf(first) : key)?.focus());
}

export function trial(key: string, serverName: string, toolName: string, fields: Field[]): TemplateResult {
  const draft = draftOf(key);
  const asJson = draft.editor === "json";
  const run = (): void => {
    if (isBusy(key) || (asJson ? jsonProblem(asText(draft.json)) : !validate(form))) return;
    const executionId = crypto.randomUUID();
    draft.executionId = executionId;
    changed();
    void send(key, { type: "tryMcpTool", serverName, toolName, executionId, arguments: asJson ? asText(draft.json) : toJson(fields, draft) });
  };
  const switchEditor = (): void => {
    // Edited JSON is kept for as long as the form that it began from stays the same.
    const fromForm = toJson(fields, draft);
    if (draft.jsonSource !== fromForm) draft.json = draft.jsonSource = fromForm;
    draft.editor = asJson ? "form" : "json";
    changed();
  };
  const form: Form = { key, fields, draft, changed, submit: run };
  const call = model.calls.get(asText(draft.executionId));
  return html`${asJson
      ? html`${field("Arguments", textArea({ key: `${key} json`, label: "Arguments as JSON", rows: 6, code: true, ...bind(draft, "json") }))}
        ${fault(jsonProblem(asText(draft.json)))}`
      : schemaForm(form)}
    <div class="buttons">
      ${button({ key, label: `Run ${toolName}`, text: "Run", disabled: isBusy(key), press: run })}
      ${link({ key: `${key} editor`, label: asJson ? "Use the form" : "Edit as JSON", press: switchEditor })}
      ${link({ key: `${key} close`, label: `Close the form of ${toolName}`, text: "Close", press: () => discardDraft(key) })}
    </div>
    ${errorAt(key)} ${call ? callOutcome(call, key) : nothing}`;
}
