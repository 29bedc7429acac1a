// A slot is one place in a form: a shape, what it holds, and the way to change that. Drawing and checking walk the same slots.

import { asText } from "../common/loose";
import { extraOf, fieldsOf, itemOf, variantsOf, type Shape } from "./shape";
import { memberOf, parse, stringify, type Value } from "./value";

export interface Slot {
  key: string;
  /** Such as `edits[0].oldText`. It is the accessible name. */
  path: string;
  title: string;
  required: boolean;
  shape: Shape;
  value: Value | undefined;
  /** Without a value, it empties the slot. */
  set: (value?: Value) => void;
  /** For an item of a list or a map, which stays when it is emptied. */
  remove?: () => void;
}

/** Bounds how much of a schema that requires itself is laid out at first. */
const maxInitialParts = 100;

/** What a shape holds when the user has just asked for it. */
export function blank(shape: Shape, budget = { parts: maxInitialParts }): Value {
  switch (shape.kind) {
    case "object": {
      const members = fieldsOf(shape).flatMap(({ name, required, shape }): [string, Value][] => {
        const value = defaultOf(shape) ?? (required && startsFilled(shape) && --budget.parts > 0 ? blank(shape, budget) : undefined);
        return value ? [[name, value]] : [];
      });
      return { kind: "object", members };
    }
    case "list":
    case "many":
      return { kind: "list", items: [] };
    case "union": {
      const [first] = variantsOf(shape);
      return first ? { ...blank(first, budget), variant: 0 } : { kind: "json", text: "" };
    }
    case "one":
      return parse(shape.choices[0]?.value ?? "null");
    case "boolean":
      return parse("false");
    default:
      return { kind: shape.kind === "integer" ? "number" : shape.kind, text: "" };
  }
}

function startsFilled({ kind, choices }: Shape): boolean {
  return kind === "one" ? choices.length === 1 : ["object", "list", "many", "boolean"].includes(kind);
}

/** A default that its own control cannot show is a mistake in the schema, and is not sent. */
export function defaultOf(shape: Shape): Value | undefined {
  const given = shape.schema.default ?? undefined;
  const value = given === undefined ? undefined : parse(JSON.stringify(given));
  return value && fits(shape, value) ? value : undefined;
}

/** Whether the shape's own control can show the value. Any other is shown as JSON, so that nothing is sent unseen. */
export function fits(shape: Shape, value: Value): boolean {
  const isOffered = (item: Value): boolean => shape.choices.some((choice) => choice.value === stringify(item));
  switch (shape.kind) {
    case "json":
      return true;
    case "union":
      return variantIndex(shape, value) >= 0;
    case "one":
      return isOffered(value);
    case "many":
      return value.kind === "list" && value.items.every(isOffered) && new Set(value.items.map((item) => stringify(item))).size === value.items.length;
    case "boolean":
      return value.kind === "json" && /^(true|false)$/.test(value.text);
    case "integer":
      return value.kind === "number";
    default:
      return value.kind === shape.kind;
  }
}

/** The alternative that the user chose, or else the one that the value looks most like. */
export function variantIndex(union: Shape, value: Value): number {
  const variants = variantsOf(union);
  if (value.variant !== undefined && value.variant < variants.length) return value.variant;
  const likeness = variants.map((variant) => {
    if (!fits(variant, value)) return -Infinity;
    const votes = fieldsOf(variant).map(({ name, required, shape }) => {
      const member = memberOf(value, name);
      if (!member) return required ? -1 : 0;
      return shape.kind === "one" && !fits(shape, member) ? -100 : 2;
    });
    return votes.reduce<number>((sum, vote) => sum + vote, variant.kind === "json" ? 0 : 1);
  });
  const best = Math.max(...likeness);
  return best === -Infinity ? -1 : likeness.indexOf(best);
}

/** The slots inside this one. */
export function partsOf(slot: Slot): Slot[] {
  const { shape, value } = slot;
  if (!value || !fits(shape, value)) return [];
  if (shape.kind === "union") return chosenVariant(slot, value);
  if (shape.kind === "list" && value.kind === "list") return items(slot, value.items);
  return shape.kind === "object" && value.kind === "object" ? members(slot, value.members) : [];
}

function chosenVariant(union: Slot, value: Value): Slot[] {
  const variant = variantIndex(union.shape, value);
  const shape = variantsOf(union.shape)[variant];
  return shape ? [{ ...union, key: `${union.key} value`, shape, set: (next = blank(shape)) => union.set({ ...next, variant }) }] : [];
}

function items(list: Slot, values: Value[]): Slot[] {
  return values.map((value, i) => {
    const shape = itemOf(list.shape, i);
    const set = (next = blank(shape)): void => void (values[i] = next);
    const remove = (): void => void values.splice(i, 1);
    return { key: `${list.key}[${i}]`, path: `${list.path}[${i}]`, title: `Item ${i + 1}`, required: false, shape, value, set, remove };
  });
}

function members(object: Slot, entries: [string, Value][]): Slot[] {
  const fields = fieldsOf(object.shape);
  const ranks = new Map(fields.map(({ name }, i) => [name, i]));
  const put = (name: string, value?: Value): void => {
    const at = entries.findIndex(([other]) => other === name);
    if (value) entries[at < 0 ? entries.length : at] = [name, value];
    else if (at >= 0) entries.splice(at, 1);
    if (at < 0) entries.sort(([a], [b]) => (ranks.get(a) ?? ranks.size) - (ranks.get(b) ?? ranks.size));
  };
  const slot = (name: string, title: string, shape: Shape, required: boolean): Slot => {
    const path = object.path ? `${object.path}.${title}` : title;
    const key = object.key + JSON.stringify(name);
    return { key, path, title, required, shape, value: memberOf(object.value, name), set: (value) => put(name, value) };
  };
  const extra = extraOf(object.shape);
  return [
    ...fields.map(({ name, shape, required }) => slot(name, asText(shape.schema.title) || name, shape, required)),
    ...entries
      .filter(([name]) => !ranks.has(name))
      .map(([name]) => ({ ...slot(name, name, extra, false), set: (value = blank(extra)) => put(name, value), remove: () => put(name) })),
  ];
}
