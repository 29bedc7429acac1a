// Reads a JSON Schema as the controls that would fill it in. It reads one level at a time, since a schema may hold itself.

import { asList, asRecord, asText, isRecord } from "../common/loose";

type Schema = Record<string, unknown>;

export interface Choice {
  /** The value as JSON. */
  value: string;
  title: string;
}

export interface Shape {
  /** "one" and "many" are of the choices. Where the schema says too little for any other control, it is "json". */
  kind: "string" | "number" | "integer" | "boolean" | "one" | "many" | "list" | "object" | "union" | "json";
  choices: Choice[];
  /** With its references followed. The alternative of null is replaced by `nullable: true`. */
  schema: Schema;
  root: Schema;
}

export interface Field {
  name: string;
  required: boolean;
  shape: Shape;
}

/** Bounds the work on references that go round in circles, or multiply. */
const maxSteps = 200;

export function rootShape(schema: unknown): Shape {
  const shape = shapeOf(schema, asRecord(schema));
  return shape.kind === "union" ? shape : { ...shape, kind: "object" };
}

function shapeOf(given: unknown, root: Schema): Shape {
  const schema = resolve(given, root, { steps: maxSteps });
  const choices = choicesOf(schema);
  const shape = (kind: Shape["kind"]): Shape => ({ kind, choices, schema, root });
  if (choices.length > 0) return shape("one");
  if (alternativesOf(schema).length > 1) return shape("union");
  const type = schema.type ?? (schema.properties ? "object" : schema.items ? "array" : undefined);
  switch (type) {
    case "array": {
      const offered = choicesOf(resolve(schema.items, root, { steps: maxSteps }));
      return offered.length > 0 ? { ...shape("many"), choices: offered } : shape("list");
    }
    case "object":
      return shape(Object.keys({ ...asRecord(schema.properties), ...asRecord(schema.additionalProperties) }).length > 0 ? "object" : "json");
    default:
      return shape(type === "string" || type === "number" || type === "integer" || type === "boolean" ? type : "json");
  }
}

/** Folds in what the schema refers to, all of its `allOf`, and an alternative that is the only one. */
function resolve(given: unknown, root: Schema, budget: { steps: number }): Schema {
  if (--budget.steps < 0) return {};
  const { $ref, allOf, anyOf, oneOf, ...own } = asRecord(given);
  const bases = [...(typeof $ref === "string" ? [referent($ref, root)] : []), ...asList(allOf)];
  // "A string or null" is how many servers say "an optional string".
  const alternatives = asList(anyOf ?? oneOf).filter(isValueSchema);
  const types = asList(own.type).filter((type) => type !== "null");
  if (asList(own.type).includes("null") || asList(anyOf ?? oneOf).some((other) => asRecord(other).type === "null")) own.nullable = true;
  if (alternatives.length === 1) bases.push(alternatives[0]);
  if (alternatives.length > 1) own.anyOf = alternatives;
  if (types.length > 0) own.type = types.length === 1 ? types[0] : types;
  return [...bases.map((base) => resolve(base, root, budget)), own].reduce(merge);
}

/** Not null, not "nothing at all", and not a mere rule about which fields go together. */
function isValueSchema(schema: unknown): boolean {
  return isRecord(schema) && schema.type !== "null" && Object.keys(schema).some((keyword) => keyword !== "not" && keyword !== "required");
}

function referent(reference: string, root: Schema): unknown {
  if (reference !== "#" && !reference.startsWith("#/")) return undefined;
  const names = reference.split("/").slice(1).map(unescapeName);
  return names.reduce<unknown>((parent, name) => (Array.isArray(parent) ? asList(parent)[Number(name)] : asRecord(parent)[name]), root);
}

function unescapeName(escaped: string): string {
  const name = new URLSearchParams(`name=${escaped.replace(/[+&]/g, encodeURIComponent)}`).get("name") ?? ""; // decodes, and never throws
  return name.replaceAll("~1", "/").replaceAll("~0", "~");
}

function merge(base: Schema, over: Schema): Schema {
  const merged = { ...base, ...over };
  if (base.properties && over.properties) merged.properties = { ...asRecord(base.properties), ...asRecord(over.properties) };
  if (base.required && over.required) merged.required = [...asList(base.required), ...asList(over.required)];
  return merged;
}

function alternativesOf(schema: Schema): unknown[] {
  return Array.isArray(schema.anyOf) ? schema.anyOf : asList(schema.type).map((type) => ({ type }));
}

/** MCP has three spellings: `enum`, `enum` with `enumNames`, and a union of titled constants. */
function choicesOf(schema: Schema): Choice[] {
  const choice = (value: unknown, title?: unknown): Choice => ({
    value: JSON.stringify(value, null, 2),
    title: asText(title) || asText(value) || JSON.stringify(value),
  });
  if ("const" in schema) return [choice(schema.const)];
  if (Array.isArray(schema.enum)) return schema.enum.map((value, i) => choice(value, asList(schema.enumNames)[i]));
  const constants = asList(schema.anyOf).map(asRecord);
  return constants.every((constant) => "const" in constant) ? constants.map((constant) => choice(constant.const, constant.title)) : [];
}

export function fieldsOf({ schema, root }: Shape): Field[] {
  const required = new Set(asList(schema.required));
  return Object.entries(asRecord(schema.properties)).map(([name, property]) => ({ name, required: required.has(name), shape: shapeOf(property, root) }));
}

/** The shape of an object's members that its schema does not name. */
export function extraOf({ schema, root }: Shape): Shape {
  return shapeOf(schema.additionalProperties, root);
}

export function itemOf({ schema, root }: Shape, index: number): Shape {
  return shapeOf(asList(schema.prefixItems ?? schema.items)[index] ?? schema.items, root);
}

/** A union's alternatives, with those of the unions among them. */
export function variantsOf({ schema, root }: Shape, seen = new Set<unknown>()): Shape[] {
  const { properties, required, items, type } = schema;
  const common = Object.entries({ properties, required, items, type: asText(type) }).filter(([, keyword]) => keyword);
  return alternativesOf(schema).flatMap((alternative) => {
    if (seen.has(alternative)) return [];
    seen.add(alternative);
    const variant = shapeOf({ allOf: [Object.fromEntries(common), alternative] }, root);
    return variant.kind === "union" ? variantsOf(variant, seen) : [variant];
  });
}

export function typeInWords(shape: Shape): string {
  const own = ({ kind, schema }: Shape): string => asText(schema.type) || (kind === "one" ? "choice" : kind === "json" ? "JSON" : kind);
  if (shape.kind === "union") return [...new Set(variantsOf(shape).map(own))].join(" | ");
  return shape.kind === "list" || shape.kind === "many" ? `${own(itemOf(shape, 0))}[]` : own(shape);
}

/** Tells an alternative from its siblings: by its title, its constant, its fields or its type. */
export function variantInWords(variant: Shape): string {
  const fields = fieldsOf(variant);
  const constant = [variant, ...fields.map((field) => field.shape)].find(({ kind, choices }) => kind === "one" && choices.length === 1);
  const names = fields.map((field) => field.name).join(", ");
  return asText(variant.schema.title) || constant?.choices[0]?.title || (names ? `{ ${names} }` : typeInWords(variant));
}
