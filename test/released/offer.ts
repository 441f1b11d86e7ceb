// What a release offers to programs, as a flat list, and what a later one has broken of it.

/** `takes` has JSON types, or for a closed set its values as JSON. A plugin method `needs` permissions. */
export interface Entry {
  takes?: string[];
  required?: true;
  needs?: readonly string[];
}

/** By name. A part of a value follows its owner: `tool read > path`. `[]` is any item, and `*` any property. */
export type Offer = Record<string, Entry>;

const PART = " > ";

const alternatives = (schema): any[] => (schema.anyOf ?? schema.oneOf)?.flatMap(alternatives) ?? [schema];

function takenBy(schema): string[] {
  const values = schema.enum ?? ("const" in schema ? [schema.const] : undefined);
  return values?.map((value) => JSON.stringify(value)) ?? [schema.type ?? "anything"].flat();
}

function partsOf({ properties = {}, items, additionalProperties }): [string, any][] {
  const parts = Object.entries({ ...properties, "[]": items, "*": additionalProperties });
  return parts.filter(([, part]) => typeof part === "object");
}

/** The entries for a value that callers give, from its JSON Schema. */
export function input(name: string, schema, required = false): Offer {
  const forms = alternatives(schema);
  const offer: Offer = { [name]: { takes: [...new Set(forms.flatMap(takenBy))], ...(required && { required }) } };
  const objects = forms.filter((form) => form.properties);
  for (const key of new Set(forms.flatMap(partsOf).map(([key]) => key))) {
    const anyOf = forms.flatMap(partsOf).flatMap(([other, part]) => (other === key ? [part] : []));
    const always = objects.length > 0 && objects.every((form) => form.required?.includes(key));
    Object.assign(offer, input(name + PART + key, { anyOf }, always));
  }
  return offer;
}

export const names = (kind: string, list: readonly string[]): Offer =>
  Object.fromEntries(list.map((name) => [`${kind} ${name}`, {}]));

/** The entries for a value that callers get. Its fields must stay. */
export const output = (name: string, schema): Offer =>
  Object.fromEntries(Object.keys(input(name, schema)).map((part) => [part, {}]));

function stillTakes(takes: string[], was: string): boolean {
  const wider = was.startsWith('"') ? "string" : /^(integer|-?\d)/.test(was) ? "number" : was;
  return [was, wider, "anything"].some((kind) => takes.includes(kind));
}

/** Each way in which a caller that was written for `released` would now fail. Additions are free. */
export function breaches(released: Offer, now: Offer): string[] {
  const lost = Object.entries(released).flatMap(([name, { takes = [], needs = [] }]) => {
    const entry = now[name];
    if (!entry) return `${name} is gone`;
    return [
      ...takes.filter((was) => !stillTakes(entry.takes ?? [], was)).map((was) => `${name} no longer takes ${was}`),
      ...(entry.needs ?? []).filter((need) => !needs.includes(need)).map((need) => `${name} now needs ${need}`),
    ];
  });
  const ownerOf = (name: string) => name.slice(0, name.lastIndexOf(PART));
  const demanded = Object.keys(now).filter(
    (name) => now[name].required && !released[name]?.required && ownerOf(name) in released,
  );
  return [...lost, ...demanded.map((name) => `${name} is now required`)];
}
