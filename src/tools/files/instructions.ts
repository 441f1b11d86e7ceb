// A project's AGENTS.md files: those above the working directory for the system prompt, the others when the agent
// first touches a file below them.

import { readdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { messageOf, OutriggerError } from "../../base/errors.ts";
import { head } from "../../base/text.ts";
import { reach, shownPath } from "../../disk/copy-paths.ts";
import { isInside, resolveLinks } from "../../disk/paths.ts";
import { toLf } from "../../review/line-endings.ts";
import type { WorkspaceFiles } from "../../review/workspace-files.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { ToolContext } from "../tool.ts";

/** In any letter case; the first that a folder has. */
const NAMES = ["agents.md", "claude.md"];
/** About 8,000 tokens, which every request pays for. */
const MAX_CHARS = 32_000;

/** From the workspace folder that holds `folder` down to `folder`; none outside the workspace. */
function foldersDownTo(roots: readonly string[], folder: string): string[] {
  if (!roots.some((root) => isInside(root, folder))) return [];
  return [...(dirname(folder) === folder ? [] : foldersDownTo(roots, dirname(folder))), folder];
}

async function findIn(folder: string): Promise<string | undefined> {
  // A folder that is yet to be made, or cannot be listed, has no instructions.
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  const files = entries.filter((entry) => !entry.isDirectory()).map(({ name }) => name);
  const [name] = NAMES.flatMap((wanted) => files.filter((file) => file.toLowerCase() === wanted).sort());
  return name && join(folder, name);
}

const opening = (path: string): string => `<instructions file=${JSON.stringify(path)}>`;

export class Instructions {
  /** Reads that run side by side cannot see each other's results. */
  private given = { step: "", paths: new Set<string>() };

  constructor(private readonly files: WorkspaceFiles) {}

  async atStart(workspace: Workspace): Promise<string> {
    if (!workspace.trusted()) return "";
    const { roots } = await workspace.boundary();
    const paths = await Promise.all(foldersDownTo(roots, await resolveLinks(workspace.cwd)).map(findIn));
    const sections = await Promise.all(paths.map((path) => path && this.section(path, roots)));
    return sections.filter(Boolean).join("\n\n");
  }

  /** What to add to the result of a call on `file`: the instructions that apply to it and that the model does not have. */
  async nested(context: ToolContext, file: string): Promise<string> {
    if (!context.workspace.trusted() || dirname(file) === context.cwd) return "";
    const { roots, copy } = await context.workspace.boundary();
    const cwd = await reach(copy, context.cwd);
    const folders = foldersDownTo(roots, dirname(file)).filter((folder) => !isInside(folder, cwd));
    let added = "";
    for (const path of await Promise.all(folders.map(findIn))) {
      const shown = shownPath(copy, path ?? "");
      if (!path || path === file || !this.isNews(context, shown)) continue;
      const section = await this.section(path, roots, shown).catch((error: unknown) => {
        context.record({ type: "notice", level: "warning", text: messageOf(error) });
        return `${opening(shown)}\n${messageOf(error)}\n</instructions>`;
      });
      if (section) added += `\n\nThe project has instructions for the files in this folder:\n${section}`;
    }
    return added;
  }

  private isNews(context: ToolContext, path: string): boolean {
    const step = `${context.chatId} ${context.turn} ${context.step}`;
    if (this.given.step !== step) this.given = { step, paths: new Set() };
    if (this.given.paths.has(path)) return false;
    this.given.paths.add(path);
    const mark = opening(path);
    return !context.remembered().some((event) => event.type === "tool-result" && event.text.includes(mark));
  }

  private async section(path: string, roots: readonly string[], shown = path): Promise<string> {
    const real = await resolveLinks(path);
    // A cloned repository must not be able to send the user's other files to the model.
    if (!roots.some((root) => isInside(root, real))) {
      throw new OutriggerError("instructions", `${path} is a link to a file outside the workspace. Copy that file in.`);
    }
    const { bytes } = await this.files.read(real);
    if (!bytes) return "";
    const decoded = await this.files.decode(real, bytes);
    if (!decoded || decoded.encoding.uncertain) {
      throw new OutriggerError("instructions", `${path} is not UTF-8 text. Save it as UTF-8.`);
    }
    const text = toLf(decoded.text).trim();
    const rest = text.length > MAX_CHARS ? `\n[Cut after ${MAX_CHARS} characters. Read the file for the rest.]` : "";
    return text && `${opening(shown)}\n${head(text, MAX_CHARS)}${rest}\n</instructions>`;
  }
}
