// What a host knows while it guards commands, for whoever finishes the work if it dies. See `docs/formats.md`.
import { mkdirSync, readFileSync, renameSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { attempt } from "../../base/errors.ts";
import { entryAt } from "../../disk/git-layout.ts";
import type { FileState, GuardSpec } from "../../protocol/held.ts";
import type { OpenChange } from "./disarm.ts";
import { type CommandFacts, GuardedCommand } from "./guarded-command.ts";
import type { Reach } from "./harmless.ts";
import type { Inspector } from "./inspector.ts";
import { PrivateCopy } from "./private-copy.ts";
import type { Control } from "./survey.ts";

/** A host touches its journal several times a second. What changed this long after the last touch is the user's. */
const SILENCE_MS = 5_000;

interface Stored {
  version: 1;
  reach: Reach;
  accepted: [string, Control][];
  commands: {
    facts: CommandFacts;
    spec: GuardSpec;
    open: OpenChange[];
    copies: { path: string; copy: string; base: [string, FileState][] }[];
  }[];
}

export function saveJournal(file: string, { baseline, commands }: Inspector): void {
  if (commands.length === 0) return void rmSync(file, { force: true });
  const stored: Stored = {
    version: 1,
    reach: baseline.reach,
    accepted: [...baseline.accepted],
    commands: commands.map(({ facts, spec, open, copies }) => ({
      ...{ facts, spec, open: [...open.values()] },
      copies: copies.map(({ path, copy, base }) => ({ path, copy, base: [...base] })),
    })),
  };
  // On a full disk the guard works on, and only a crash would go unrepaired.
  attempt(() => {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(`${file}.new`, JSON.stringify(stored), { mode: 0o600 });
    renameSync(`${file}.new`, file);
  });
}

export const touchJournal = (file: string): void => attempt(() => utimesSync(file, new Date(), new Date()));

export function loadJournal(file: string, { baseline, commands }: Inspector): void {
  const stored: Stored = JSON.parse(readFileSync(file, "utf8"));
  if (stored.version !== 1) throw new Error(`${file} is from a newer version.`);
  baseline.reach = stored.reach;
  for (const [path, control] of stored.accepted) baseline.accepted.set(path, control);
  for (const { facts, spec, open, copies } of stored.commands) {
    const command = new GuardedCommand(facts, spec);
    command.deadline = statSync(file).mtimeMs + SILENCE_MS;
    for (const change of open) command.open.set(change.path, change);
    command.copies = copies.flatMap(({ path, copy, base }) =>
      entryAt(copy) ? new PrivateCopy(path, copy, new Map(base)) : [],
    );
    commands.push(command);
  }
}
