// Where a plugin comes from, as the user typed it.
import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { OutriggerError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";

/** `origin` is the same for each version of a plugin. */
export type Source = { origin: string } & (
  | { kind: "path"; path: string }
  | { kind: "npm"; spec: string }
  | { kind: "github"; repository: string; ref?: string }
  | { kind: "bytes"; filename: string; bytes: Uint8Array }
);

/** A name with a version, range or tag. npm would take anything else for a path, an address or an option. */
const NPM = /^((?:@\w[\w.-]*\/)?\w[\w.-]*)(?:@([\w^~<>=*][\w.^~<>=*+| -]*))?$/;
const GITHUB = /^(\w[\w-]*\/(?!\.+(?:@|$))[\w.-]+?)(?:\.git)?\/?(?:[@#](\w[\w./+-]*))?$/;

export interface Places {
  /** Where a relative path starts. */
  cwd: string | undefined;
  home?: string;
  /** The folder of the examples, which moves with each version of the extension. */
  examples: string;
}

export function parseSource(typed: string, { cwd, home = homedir(), examples }: Places): Source {
  // A file manager's "Copy as path" adds the quotes.
  const text = typed.trim().replace(/^(["'])(.*)\1$/, "$2");
  const refuse = (fix: string): OutriggerError =>
    new OutriggerError("bad-source", `"${oneLine(text, 200)}" is not a plugin's source. ${fix}`);

  const example = /^example:([\w-]+)$/.exec(text)?.[1];
  if (example) return { kind: "path", origin: text, path: join(examples, example) };
  const npm = /^npm:\s*(.*)/is.exec(text)?.[1];
  if (npm !== undefined) {
    const [, name, version = "latest"] = NPM.exec(npm) ?? [];
    if (!name || /\.(?:tgz|tar|gz)$/i.test(version)) throw refuse("Write npm:name or npm:name@version.");
    return { kind: "npm", origin: `npm:${name}`, spec: `${name}@${version}` };
  }
  const github = /^(?:github:\s*|https:\/\/github\.com\/)(.*)/is.exec(text)?.[1];
  if (github !== undefined) {
    const [, repository, ref] = GITHUB.exec(github) ?? [];
    if (!repository) throw refuse("Write github:owner/repository or github:owner/repository@tag.");
    return { kind: "github", origin: `github:${repository.toLowerCase()}`, repository, ref };
  }
  if (text === "" || text.includes("\0") || /^(?!file:)[a-z][a-z+]+:\/\//i.test(text)) {
    throw refuse("Give a folder, a zip file, npm:name or github:owner/repository.");
  }
  const path = /^file:\/\//i.test(text) ? fileURLToPath(text) : /^~[\\/]/.test(text) ? join(home, text.slice(2)) : text;
  if (!isAbsolute(path) && !cwd) throw refuse("No folder is open, so give its full path.");
  const origin = resolve(cwd ?? "", path);
  return { kind: "path", origin, path: origin };
}
