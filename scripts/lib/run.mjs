import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = process.env.OUTRIGGER_ROOT ?? fileURLToPath(new URL("../..", import.meta.url));
const windows = process.platform === "win32";

/** The full path of the first of these programs on PATH. */
export function which(...names) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const files = names.flatMap((name) => (windows ? [`${name}.exe`, `${name}.cmd`] : [name]));
  return files.flatMap((file) => folders.map((folder) => join(folder, file))).find(existsSync);
}

/** Runs a program to its end, and throws when it fails. */
export function run(program, args, options = {}) {
  // Windows starts a .cmd only through its shell.
  const shell = windows && (program === "npm" || program.endsWith(".cmd"));
  const quote = (word) => (shell && /\s/.test(word) ? `"${word}"` : word);
  const result = spawnSync(quote(program), args.map(quote), { cwd: root, stdio: "inherit", shell, ...options });
  if (result.error) throw result.error;
  if (result.status !== 0) throw new Error(`${program} ${args.join(" ")} failed (${result.status ?? result.signal}).`);
  return result.stdout?.toString() ?? "";
}

export const runNode = (script, args = [], options = {}) => run(process.execPath, [script, ...args], options);
