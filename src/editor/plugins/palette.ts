// No API gives a title to a command that is registered at run time. So the titles live in a generated extension that
// has no code, which the editor installs, replaces and removes without a reload.
import { createHash } from "node:crypto";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as vscode from "vscode";
import { delay, serial } from "../../base/async.ts";
import { messageOf } from "../../base/errors.ts";
import type { TitledCommand } from "../../plugins/install/startup-index.ts";
import { notify, plainLabel } from "../notify.ts";
import { AVAILABLE_COMMANDS } from "./ids.ts";

const PUBLISHER = "outrigger";
const NAME = "outrigger-plugin-commands";
const EXTENSION_ID = `${PUBLISHER}.${NAME}`;
const DAY_MS = 86_400_000;
/** An editor that has not taken up a change by then will do so at its next reload. */
const TAKE_UP_MS = 5_000;

const installedDigest = (): unknown => vscode.extensions.getExtension(EXTENSION_ID)?.packageJSON.digest ?? "";

/** The window learns of an install a moment after the command has ended. */
async function takenUp(digest: string): Promise<void> {
  const deadline = Date.now() + TAKE_UP_MS;
  while (installedDigest() !== digest && Date.now() < deadline) await delay(50);
}

function contributions(commands: TitledCommand[]) {
  const titled = [...new Map(commands.filter(({ title }) => title).map((entry) => [entry.command, entry])).values()];
  // All windows share the extension, and it stays when Outrigger is disabled. Of a pattern's special characters,
  // a command's id can have only the dot.
  const available = (command: string): string => `${AVAILABLE_COMMANDS} =~ /,${command.replaceAll(".", "\\.")},/`;
  return {
    commands: titled.map(({ command, title = "" }) => ({
      command,
      title: plainLabel(title),
      category: "Outrigger",
      enablement: available(command),
    })),
    menus: { commandPalette: titled.map(({ command }) => ({ command, when: available(command) })) },
  };
}

async function installExtension(contributes: object, digest: string): Promise<void> {
  const now = Date.now();
  const manifest = {
    name: NAME,
    publisher: PUBLISHER,
    displayName: "Outrigger Plugin Commands",
    description: "Lists the commands of your Outrigger plugins in the Command Palette. Outrigger keeps it up to date.",
    // The editor installs a version that it has seen before only after a restart.
    version: `1.${Math.floor(now / DAY_MS)}.${now % DAY_MS}`,
    engines: { vscode: "^1.110.0" },
    extensionKind: ["workspace"],
    capabilities: { untrustedWorkspaces: { supported: true } },
    contributes,
    digest,
  };
  const { zipSync } = await import("fflate");
  const folder = await mkdtemp(join(tmpdir(), "outrigger-palette-"));
  try {
    const file = join(folder, `${NAME}.vsix`);
    await writeFile(file, zipSync({ "extension/package.json": Buffer.from(JSON.stringify(manifest)) }));
    await vscode.commands.executeCommand("workbench.extensions.installExtension", vscode.Uri.file(file), {
      donotSync: true,
    });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export class Palette {
  private readonly inTurn = serial();
  /** The last content that this window installed or tried to. */
  private attempted: string | undefined;
  private warned = false;

  constructor(private readonly commands: () => TitledCommand[]) {}

  /** Never rejects. */
  update(): Promise<void> {
    return this.inTurn(async () => {
      const wanted = vscode.workspace.getConfiguration("outrigger").get("plugins.paletteEntries", true);
      const contributes = contributions(wanted ? this.commands() : []);
      const empty = contributes.commands.length === 0;
      const digest = empty ? "" : createHash("sha256").update(JSON.stringify(contributes)).digest("hex");
      if (digest === this.attempted) return;
      this.attempted = digest;
      if (digest === installedDigest()) return;
      try {
        if (empty) await vscode.commands.executeCommand("workbench.extensions.uninstallExtension", EXTENSION_ID);
        else await installExtension(contributes, digest);
        await takenUp(digest);
      } catch (error) {
        // Another window may have been quicker.
        if (empty || digest === installedDigest() || this.warned) return;
        this.warned = true;
        const meanwhile = 'Use "Outrigger: Run Plugin Command…".';
        void notify("warning", `Plugin commands could not be added to the palette. ${meanwhile} ${messageOf(error)}`);
      }
    });
  }
}
