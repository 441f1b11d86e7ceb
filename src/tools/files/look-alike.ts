// A model writes a name as it looks. The disk may have it in another Unicode form, or with another kind of space.
import { lstat, readdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { OutriggerError } from "../../base/errors.ts";

/** The same for names that look the same. macOS puts a narrow space in the names of screenshots. */
export function appearance(name: string): string {
  if (!/[^ -~]/.test(name)) return name;
  return name
    .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
    .normalize()
    .replace(/\p{Zs}/gu, " ")
    .replace(/[\u2018\u2019\u02bc]/g, "'")
    .replace(/[\u2010\u2011]/g, "-");
}

/** `path`, with each name that is not there replaced by the one in its folder that looks the same. */
export async function asStored(path: string): Promise<string> {
  // What cannot be looked at fails later, in the tool that wants it.
  if (dirname(path) === path || (await lstat(path).catch(() => undefined))) return path;
  const folder = await asStored(dirname(path));
  const name = basename(path);
  const looks = appearance(name);
  // A folder that cannot be listed has no such name, as far as can be told.
  const alike = (await readdir(folder).catch(() => [])).filter((other) => appearance(other) === looks);
  const equal = alike.includes(name) ? [name] : alike.filter((other) => other.normalize() === name.normalize());
  const [found = name, rival] = equal.length > 0 ? equal : alike;
  if (rival === undefined) return join(folder, found);
  const spelled = alike.map((other) =>
    other.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  );
  throw new OutriggerError(
    "ambiguous",
    `Several names in ${folder} look like ${name}: ${spelled.join(", ")}. Give one exactly.`,
  );
}
