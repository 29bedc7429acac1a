// The form for trying a tool and for answering a server's request for input.

import { html, nothing, type TemplateResult } from "lit";
import { caption, iconButton, link, select, submitOnEnter, textArea, textField, labelledCheckbox } from "../common/controls";
import { asNumber, asText } from "../common/loose";
import { control, type Page } from "../common/page";
import { errorText, prose } from "../common/texts";
import { problemOf } from "./problems";
import { extraOf, itemOf, typeInWords, variantInWords, variantsOf, type Shape } from "./shape";
import { blank, fits, partsOf, variantIndex, type Slot } from "./slot";
import { memberOf, parse, stringify, type Scalar, type Value } from "./value";

export interface Draft {
  value: Value;
  showsProblems?: boolean;
}

export interface Form {
  key: string;
  shape: Shape;
  draft: Draft;
  page: Page<unknown>;
  /** Called after the form has changed the draft. */
  changed: () => void;
  /** Called for Enter in a field of one line. */
  submit?: () => void;
  /** A further rule for each value. */
  check?: (value: Value) => string | undefined;
}

function rootOf({ key, shape, draft }: Form): Slot {
  return { key: `${key} form`, path: "", title: "", required: true, shape, value: draft.value, set: (value = blank(shape)) => (draft.value = value) };
}

function problemIn(form: Form, slot: Slot): string | undefined {
  // A date control has no value until all its parts are typed.
  if ((control(slot.key) as HTMLInputElement | null)?.validity?.badInput) return "This date is incomplete.";
  return problemOf(slot) ?? (slot.value && form.check?.(slot.value));
}

function allSlots(slot: Slot): Slot[] {
  return [slot, ...partsOf(slot).flatMap(allSlots)];
}

/** Reports whether the form can be sent. If not, it shows its problems from now on and goes to the first. */
export function validate(form: Form): boolean {
  const first = allSlots(rootOf(form)).find((slot) => problemIn(form, slot));
  if (!first) return true;
  form.draft.showsProblems = true;
  form.changed();
  focusIn(form, first.key);
  return false;
}

export function focusIn(form: Form, key = rootOf(form).key): void {
  form.page.afterDraw(() => document.querySelector<HTMLElement>(`[data-slot="${CSS.escape(key)}"] :is(input, textarea, select, .link)`)?.focus());
}

export function schemaForm(form: Form): TemplateResult {
  const root = rootOf(form);
  return html`<div class="stack" data-slot=${root.key}>${root.shape.kind === "object" && fits(root.shape, form.draft.value) ? members(form, root) : input(form, root)}</div>`;
}

function edit(form: Form, slot: Slot, value?: Value): void {
  slot.set(value);
  form.changed();
}

function slotField(form: Form, slot: Slot): TemplateResult {
  const { key, path, title, required, shape, value } = slot;
  const isCheckbox = shape.kind === "boolean" && (!value || fits(shape, value));
  const isGroup = ["object", "list", "many"].includes(shape.kind);
  // Other controls are emptied in themselves.
  const remove = slot.remove ?? (value && !required && (isCheckbox || isGroup) ? () => slot.set() : undefined);
  const press = (): void => {
    remove?.();
    form.changed();
  };
  return html`<div class="field" data-slot=${key} role=${isGroup ? "group" : nothing} aria-label=${isGroup ? path : nothing}>
    <div class="field-head">
      ${isCheckbox ? input(form, slot) : caption(title, required)}
      ${remove ? iconButton("close", { key: `${key} remove`, label: `${slot.remove ? "Remove" : "Leave out"} ${path}`, press }) : nothing}
    </div>
    ${prose(asText(shape.schema.description), "muted")} ${isCheckbox ? nothing : input(form, slot)} ${errorText(shownProblem(form, slot))}
    ${required && !value ? emptyValues(form, slot) : nothing}
  </div>`;
}

/** An empty control means no value, so a required field needs another way to hold "" or null. */
function emptyValues(form: Form, slot: Slot): unknown {
  const { kind, schema } = slot.shape;
  const option = (name: string, json: string): TemplateResult =>
    link({ key: `${slot.key} ${name}`, label: `Send ${name} as ${slot.path}`, text: `Send ${name}`, press: () => edit(form, slot, parse(json)) });
  const takesEmptyText = kind === "string" && !schema.format && !schema.minLength;
  if (!takesEmptyText && !schema.nullable) return nothing;
  return html`<div class="links small">${takesEmptyText ? option("empty text", '""') : nothing}${schema.nullable ? option("null", "null") : nothing}</div>`;
}

function shownProblem(form: Form, slot: Slot): string | undefined {
  return form.draft.showsProblems ? problemIn(form, slot) : undefined;
}

function input(form: Form, slot: Slot): unknown {
  const { key, path: label, shape, value } = slot;
  const text = (kind: Scalar["kind"], shown = value && "text" in value ? value.text : "") => ({
    key,
    label,
    value: shown,
    invalid: shownProblem(form, slot) !== undefined,
    change: (typed: string) => edit(form, slot, typed ? { kind, text: typed } : undefined),
  });
  switch (!value || fits(shape, value) ? shape.kind : "json") {
    case "string":
      return timeField(form, slot) ?? textArea({ ...text("string"), placeholder: value ? "Empty text" : undefined, submit: form.submit });
    case "number":
    case "integer":
      return textField({ ...text("number"), placeholder: numberHint(shape), submit: form.submit });
    case "boolean":
      return labelledCheckbox({ key, label, value: text("json").value === "true", change: (on) => edit(form, slot, parse(String(on))) }, slot.title);
    case "one":
      return select(
        { key, label, value: value ? stringify(value) : "", change: (json) => edit(form, slot, json ? parse(json) : undefined) },
        [...unset(slot), ...shape.choices],
      );
    case "many":
      return checkboxes(form, slot);
    case "union":
      return union(form, slot);
    case "list":
      return list(form, slot);
    case "object":
      return value ? html`<div class="nested stack">${members(form, slot)}</div>` : adder(form, slot, `Fill in ${label}`, "Fill in", () => fillIn(slot));
    case "json": {
      const shown = !value ? "" : value.kind === "json" ? value.text : stringify(value);
      return textArea({ ...text("json", shown), code: true, placeholder: shape.schema.type ? `${typeInWords(shape)}, as JSON` : "JSON" });
    }
  }
}

function unset({ required, remove, value }: Slot): { value: string; title: string }[] {
  return value && (required || remove) ? [] : [{ value: "", title: required ? "Choose…" : "Not set" }];
}

function numberHint({ kind, schema }: Shape): string {
  // Schema generators give every integer the bounds of a JavaScript number.
  const bound = (words: string, n = Infinity): string => (Math.abs(n) < Number.MAX_SAFE_INTEGER ? ` ${words} ${n}` : "");
  return (kind === "integer" ? "Whole number" : "Number") + bound("from", asNumber(schema.minimum)) + bound("up to", asNumber(schema.maximum));
}

/** A picker, for a string that is empty or is the date or time that its schema asks for. */
function timeField(form: Form, slot: Slot): TemplateResult | undefined {
  const { format } = slot.shape.schema;
  const text = slot.value?.kind === "string" ? slot.value.text : "";
  const common = { key: slot.key, label: slot.path, submit: form.submit };
  const set = (next: string | null): void => edit(form, slot, next ? { kind: "string", text: next } : undefined);
  if (text && (!/^\d{4}-\d\d-\d\d/.test(text) || Number.isNaN(Date.parse(text)))) return undefined;
  if (format === "date" && text.length <= 10) return textField({ ...common, type: "date", value: text, change: set });
  if (format !== "date-time") return undefined;
  return textField({ ...common, type: "datetime-local", value: text && localTime(new Date(text)), change: (local) => set(new Date(local).toJSON()) });
}

/** A date-time control knows no time zones. */
function localTime(time: Date): string {
  const asUtc = new Date(0);
  asUtc.setUTCFullYear(time.getFullYear(), time.getMonth(), time.getDate());
  asUtc.setUTCHours(time.getHours(), time.getMinutes());
  return asUtc.toISOString().slice(0, 16);
}

function checkboxes(form: Form, slot: Slot): unknown {
  const { key, shape, value } = slot;
  const checked = new Set(value?.kind === "list" ? value.items.map((item) => stringify(item)) : []);
  const toggle = (json: string, on: boolean): void => {
    if (on) checked.add(json);
    else checked.delete(json);
    // An empty choice is an answer of its own only where silence would mean something else.
    const isAnswer = checked.size > 0 || slot.required || shape.schema.default;
    edit(form, slot, isAnswer ? parse(`[${[...checked].join()}]`) : undefined);
  };
  return shape.choices.map(({ value: json, title }, i) => labelledCheckbox({ key: `${key}[${i}]`, label: title, value: checked.has(json), change: (on) => toggle(json, on) }));
}

function union(form: Form, slot: Slot): TemplateResult {
  const variants = variantsOf(slot.shape);
  const choose = (index: string): void => {
    const variant = index ? variants[Number(index)] : undefined;
    edit(form, slot, variant && { ...blank(variant), variant: Number(index) });
  };
  const chosen = slot.value ? String(variantIndex(slot.shape, slot.value)) : "";
  const options = variants.map((variant, i) => ({ value: String(i), title: variantInWords(variant) }));
  return html`${select({ key: slot.key, label: `Kind of ${slot.path || "arguments"}`, value: chosen, change: choose }, [...unset(slot), ...options])}
  ${partsOf(slot).map((part) => html`<div class="field" data-slot=${part.key}>${input(form, part)}${errorText(shownProblem(form, part))}</div>`)}`;
}

function list(form: Form, slot: Slot): TemplateResult {
  const parts = partsOf(slot);
  const add = (): string => {
    const items = slot.value?.kind === "list" ? slot.value.items : [];
    items.push(blank(itemOf(slot.shape, items.length)));
    slot.set({ kind: "list", items });
    return `${slot.key}[${items.length - 1}]`;
  };
  return html`${parts.length > 0 ? html`<div class="nested stack">${parts.map((part) => slotField(form, part))}</div>` : nothing}
  ${adder(form, slot, `Add an item to ${slot.path}`, "Add an item", add)}`;
}

function fillIn(slot: Slot): string {
  slot.set(blank(slot.shape));
  return slot.key;
}

/** `add` returns the key of the slot that it made. */
function adder(form: Form, slot: Slot, label: string, text: string, add: () => string): TemplateResult {
  const press = (): void => {
    focusIn(form, add());
    form.changed();
  };
  return html`<div>${link({ key: `${slot.key} add`, label, text, press })}</div>`;
}

function members(form: Form, slot: Slot): TemplateResult {
  const { properties, additionalProperties } = slot.shape.schema;
  const isMap = extraOf(slot.shape).kind !== "json" || (!properties && Boolean(additionalProperties));
  return html`${partsOf(slot).map((part) => slotField(form, part))}${isMap ? entryAdder(form, slot) : nothing}`;
}

/** The name is no part of the draft until it is added. */
function entryAdder(form: Form, { key, path, shape, value }: Slot): TemplateResult {
  const add = (): void => {
    const box = control(`${key} name`) as HTMLInputElement;
    if (!box.value) return box.focus();
    if (value?.kind === "object" && !memberOf(value, box.value)) value.members.push([box.value, blank(extraOf(shape))]);
    focusIn(form, key + JSON.stringify(box.value));
    box.value = "";
    form.changed();
  };
  const owner = path || "the arguments";
  return html`<div class="toolbar">
    <input class="text" data-key="${key} name" aria-label="New name in ${owner}" placeholder="Name" @keydown=${(event: KeyboardEvent) => submitOnEnter(event, add)} />
    ${link({ key: `${key} add`, label: `Add the name to ${owner}`, text: "Add", press: add })}
  </div>`;
}
