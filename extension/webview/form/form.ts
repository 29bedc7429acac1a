// The form for trying a tool and for answering a server's question.

import { html, nothing, type TemplateResult } from "lit";
import { checkbox, fault, field as captioned, prose, select, textArea, textField } from "../common/controls";
import { control, redraw } from "../common/page";
import type { Field } from "./fields";
import { entryOf, problemOf, slotOf, type Draft, type Entry } from "./values";

export interface Form {
  key: string;
  fields: Field[];
  draft: Draft;
  /** Called after the form has changed the draft. */
  changed: () => void;
  /** Called for Enter in a one-line field. */
  submit?: () => void;
  /** A further rule for each field. */
  check?: (field: Field, entry: Entry) => string | undefined;
}

const inputTypes = new Map<string, "email" | "url" | "date" | "datetime-local">([
  ["email", "email"],
  ["uri", "url"],
  ["date", "date"],
  ["date-time", "datetime-local"],
]);

function problemIn(form: Form, field: Field): string | undefined {
  return problemOf(field, form.draft) ?? form.check?.(field, entryOf(field, form.draft));
}

/** Reports whether the form can be sent. If not, it shows its problems from now on and goes to the first. */
export function validate(form: Form): boolean {
  const first = form.fields.find((field) => problemIn(form, field));
  if (!first) return true;
  form.draft.showProblems = "true";
  form.changed();
  redraw(() => control(form.key + slotOf(first))?.focus());
  return false;
}

export function schemaForm(form: Form): unknown {
  return form.fields.map((field) => {
    const problem = form.draft.showProblems ? problemIn(form, field) : undefined;
    return html`<div class="stack tight">${input(form, field, problem !== undefined)}${fault(problem)}</div>`;
  });
}

function input(form: Form, field: Field, invalid: boolean): TemplateResult {
  const key = form.key + slotOf(field);
  const value = entryOf(field, form.draft);
  const change = (entry: Entry): void => {
    form.draft[slotOf(field)] = entry;
    form.changed();
  };
  if (Array.isArray(value)) return choices(field, key, value, change);
  const common = { key, label: field.title, value, invalid, change };
  const withCaption = (inner: unknown): TemplateResult => captioned(field.title, inner, { help: field.description, required: field.required });
  switch (field.kind) {
    case "boolean":
      return html`<label class="choice">
        ${checkbox({ ...common, value: value === "true", change: (on) => change(String(on)) })}
        <div>${field.title}${prose(field.description, "muted")}</div>
      </label>`;
    case "one":
      return withCaption(select(common, [{ value: "", title: field.required ? "Choose…" : "Not set" }, ...field.choices]));
    case "json":
      return withCaption(textArea({ ...common, rows: 3, code: true, placeholder: field.type === "JSON" ? "JSON" : `${field.type}, as JSON` }));
    case "string":
      return withCaption(textField({ ...common, type: inputTypes.get(field.format), submit: form.submit }));
    default:
      return withCaption(textField({ ...common, placeholder: numberHint(field), submit: form.submit }));
  }
}

function numberHint({ kind, min, max }: Field): string {
  const noun = kind === "integer" ? "Whole number" : "Number";
  return noun + (min === undefined ? "" : ` from ${min}`) + (max === undefined ? "" : ` up to ${max}`);
}

function choices(field: Field, key: string, entry: string[], change: (entry: Entry) => void): TemplateResult {
  const ticked = new Set(entry);
  const tick = (value: string, on: boolean): void => {
    if (on) ticked.add(value);
    else ticked.delete(value);
    change(field.choices.map((choice) => choice.value).filter((choice) => ticked.has(choice)));
  };
  return html`<div class="field" role="group" aria-label=${field.title}>
    <span class="caption">${field.title}${field.required ? html` <span class="muted">required</span>` : nothing}</span>
    ${field.choices.map(
      ({ value, title }, i) =>
        html`<label class="choice">
          ${checkbox({ key: i === 0 ? key : `${key}[${i}]`, label: title, value: ticked.has(value), change: (on) => tick(value, on) })}${title}
        </label>`,
    )}
    ${prose(field.description, "muted")}
  </div>`;
}
