import { stat } from "node:fs/promises";
import { basename, dirname } from "node:path";
import * as z from "zod";
import { OutriggerError } from "../../base/errors.ts";
import { unlessMissing } from "../../disk/files.ts";
import { defineTool, type Tool } from "../tool.ts";
import { type FileEnvironment, locate, nameOf } from "./environment.ts";
import { byName, Outline, spread } from "./outline.ts";
import { foldersFrom, type Place, placesOf } from "./places.ts";
import type { Match, Ripgrep, RipgrepRun } from "./ripgrep.ts";

const SHOWN_MATCHES = 200;
const SHOWN_FILES = 500;
/** More are gathered than shown, so that the same search shows the same ones whichever thread was faster. */
const GATHERED_MATCHES = 10_000;
const COUNTED_FILES = 1_000_000;
const NARROW = "Narrow the search with pattern, glob or path.";

type Run = Omit<RipgrepRun, "cwd">;

const nothing = (what: string): string =>
  `No ${what}. Files that .gitignore names are searched only when path points into them.`;

/** At most `max` lines, and then a note if they do not name every file. "" when there is none. */
export async function listFiles(
  ripgrep: Ripgrep,
  places: Place[],
  run: Run,
  max: number,
  advice: string,
): Promise<string> {
  const outline = new Outline();
  let whole = true;
  for (const { folder, prefix, shows } of places) {
    const sawAll = await ripgrep.listFiles({ ...run, cwd: folder }, (path) => {
      if (shows(path)) outline.add(prefix, path);
      return outline.total < COUNTED_FILES;
    });
    whole &&= sawAll;
  }
  const note =
    whole && outline.total <= max ? [] : [`[${whole ? "" : "Over "}${outline.total} files in all. ${advice}]`];
  return [...outline.lines(max), ...note].join("\n");
}

async function findLines(ripgrep: Ripgrep, places: Place[], run: Run, pattern: string): Promise<string> {
  const matches: Match[] = [];
  let whole = true;
  let timedOut = false;
  for (const { folder, prefix, shows } of places) {
    const enough = matches.length + GATHERED_MATCHES / places.length;
    const sawAll = await ripgrep.findLines(
      pattern,
      { ...run, cwd: folder },
      (match) => !shows(match.path) || matches.push({ ...match, path: prefix + match.path }) < enough,
    );
    whole &&= sawAll;
    timedOut ||= !sawAll && matches.length < enough;
  }
  const inOrder = (list: Match[]): Match[] => list.sort((a, b) => byName(a.path, b.path) || a.line - b.line);
  const shown = inOrder(spread(inOrder(matches), SHOWN_MATCHES)).map(
    ({ path, line, text }) => `${path}:${line}:${text}`,
  );
  const found = matches.length;
  if (whole && found === shown.length) return shown.join("\n");
  const total = whole ? found : timedOut ? `${found} found before the time ran out` : `over ${found}`;
  return [...shown, `[${shown.length} matches of ${total}. ${NARROW}]`].join("\n");
}

export function searchTool({ ripgrep, home }: FileEnvironment): Tool {
  return defineTool({
    name: "search",
    description:
      "Finds lines that match a regular expression and gives path:line:text. Without a pattern it lists files. Skips binary files and what .gitignore names.",
    schema: z.object({
      pattern: z.string().nullish().describe("In ripgrep's syntax, within one line. Start with (?i) to ignore case"),
      glob: z.string().nullish().describe("Such as *.ts or src/**/*.{c,h}, relative to path"),
      path: z.string().nullish().describe("A folder or file; all workspace folders if left out"),
    }),
    parallel: true,
    async prepare({ pattern, glob, path: given }, { cwd, workspace, signal }) {
      const path = await locate(workspace, given || ".", home);
      return {
        need: { kind: "read", path },
        async run(grant) {
          const found = await unlessMissing(stat(path));
          if (!found?.isDirectory() && !found?.isFile()) {
            throw new OutriggerError("not-found", `There is no file or folder ${await nameOf(workspace, path)}.`);
          }
          const file = found.isFile() ? basename(path) : undefined;
          const places = placesOf(cwd, given ? [file ? dirname(path) : path] : foldersFrom(path, grant), grant);
          const run = { file, glob: glob ?? undefined, signal };
          const text = pattern
            ? (await findLines(ripgrep, places, run, pattern)) || nothing("matches")
            : (await listFiles(ripgrep, places, run, SHOWN_FILES, NARROW)) || nothing("files");
          return { ok: true, text };
        },
      };
    },
  });
}
