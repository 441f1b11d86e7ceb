import { stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import * as z from "zod";
import { OutriggerError } from "../../base/errors.ts";
import { unlessMissing } from "../../disk/files.ts";
import { isHidden } from "../../policy/paths.ts";
import { defineTool, type Tool } from "../tool.ts";
import { type FileEnvironment, locate, shortPath } from "./environment.ts";
import type { Match } from "./ripgrep.ts";

const SHOWN_MATCHES = 200;
const SHOWN_FILES = 500;
/** More are gathered than shown, so that the same search shows the same ones whichever thread was faster. */
const GATHERED = 10_000;

export const byName = (a: string, b: string): number => (a < b ? -1 : Number(a > b));
const depthOf = (path: string): number => path.split("/").length;

/** When not all fit, those nearest the top say most about a project. */
export function shallowest(paths: string[], count: number): string[] {
  return paths
    .sort((a, b) => depthOf(a) - depthOf(b) || byName(a, b))
    .slice(0, count)
    .sort();
}

function report(shown: string[], found: number, whole: boolean, what: string): string {
  if (whole && found === 0)
    return `No ${what}. Files that .gitignore names are searched only when path points into them.`;
  if (whole && found === shown.length) return shown.join("\n");
  const total = whole ? found : found < GATHERED ? `${found} found before the time ran out` : `over ${found}`;
  return [...shown, `[${shown.length} ${what} of ${total}. Narrow the search with pattern, glob or path.]`].join("\n");
}

export function searchTool({ ripgrep, home }: FileEnvironment): Tool {
  return defineTool({
    name: "search",
    description:
      "Finds lines that match a regular expression and gives path:line:text. Without a pattern it lists files. Skips binary files and what .gitignore names.",
    schema: z.object({
      pattern: z.string().nullish().describe("In ripgrep's syntax, within one line. Start with (?i) to ignore case"),
      glob: z.string().nullish().describe("Such as *.ts or src/**/*.{c,h}, relative to path"),
      path: z.string().nullish().describe("A folder or file; the working directory if left out"),
    }),
    parallel: true,
    async prepare({ pattern, glob, path: given }, { cwd, signal }) {
      const path = await locate(cwd, given || ".", home);
      return {
        need: { kind: "read", path },
        async run(grant) {
          const found = await unlessMissing(stat(path));
          if (!found?.isDirectory() && !found?.isFile()) {
            throw new OutriggerError("not-found", `There is no file or folder ${shortPath(cwd, path)}.`);
          }
          const place = found.isDirectory() ? { cwd: path } : { cwd: dirname(path), file: basename(path) };
          const run = { ...place, glob: glob ?? undefined, signal };
          const names = new Map<string, string | undefined>();
          const nameOf = (relative: string): string | undefined => {
            const full = join(run.cwd, relative);
            if (!names.has(full)) names.set(full, isHidden(grant, full) ? undefined : shortPath(cwd, full));
            return names.get(full);
          };

          if (!pattern) {
            const paths: string[] = [];
            const whole = await ripgrep.listFiles(run, (relative) => {
              const name = nameOf(relative);
              return !name || paths.push(name) < GATHERED;
            });
            return { ok: true, text: report(shallowest(paths, SHOWN_FILES), paths.length, whole, "files") };
          }
          const matches: Match[] = [];
          const whole = await ripgrep.findLines(pattern, run, (match) => {
            const name = nameOf(match.path);
            return !name || matches.push({ ...match, path: name }) < GATHERED;
          });
          const shown = matches
            .sort((a, b) => byName(a.path, b.path) || a.line - b.line)
            .slice(0, SHOWN_MATCHES)
            .map((match) => `${match.path}:${match.line}:${match.text}`);
          return { ok: true, text: report(shown, matches.length, whole, "matches") };
        },
      };
    },
  });
}
