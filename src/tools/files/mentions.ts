// What an `@` mention of a file or folder in a prompt stands for.
import type { Stats } from "node:fs";
import { stat } from "node:fs/promises";
import { messageOf } from "../../base/errors.ts";
import { isHidden } from "../../policy/paths.ts";
import type { Mentioned } from "../../protocol/events.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { type FileEnvironment, locate } from "./environment.ts";
import { asImage, binaryNote, excerpt } from "./excerpt.ts";
import { inOtherFolders, placesOf } from "./places.ts";
import { listFiles } from "./search.ts";

const LISTED_FILES = 300;

export class Mentions {
  constructor(private readonly environment: FileEnvironment) {}

  /** `mention` may end in `:10`, `:10-20` or `#L10-L20`. */
  async attach(workspace: Workspace, mention: string): Promise<Mentioned | undefined> {
    const whole = await this.describe(workspace, mention);
    if (whole) return { label: mention, ...whole };
    const [, path, first, last = first] = /^(.+?)(?::|#L)(\d+)(?:-L?(\d+))?$/.exec(mention) ?? [];
    const part =
      path && (await this.describe(workspace, path, Number(first), Math.max(1, Number(last) - Number(first) + 1)));
    return part ? { label: mention, ...part } : undefined;
  }

  private async find(
    workspace: Workspace,
    given: string,
  ): Promise<{ path: string; stats: Stats; elsewhere: boolean } | undefined> {
    const { cwd } = workspace;
    for (const candidate of [given, ...inOtherFolders(cwd, given, await workspace.boundary())]) {
      try {
        const path = await locate(workspace, candidate, this.environment.home);
        return { path, stats: await stat(path), elsewhere: candidate !== given };
      } catch {
        // Most words after an `@` name no file.
      }
    }
    return undefined;
  }

  private async describe(
    workspace: Workspace,
    given: string,
    offset?: number,
    limit?: number,
  ): Promise<Omit<Mentioned, "label"> | undefined> {
    const { files, ripgrep } = this.environment;
    const found = await this.find(workspace, given);
    if (!found) return undefined;
    const { path, stats, elsewhere } = found;
    const boundary = await workspace.boundary();
    if (isHidden(boundary, path)) return { text: "Not attached: it is among credentials or the editor's own state." };
    try {
      if (stats.isDirectory()) {
        const places = placesOf(workspace.cwd, [path], boundary);
        const text = await listFiles(ripgrep, places, {}, LISTED_FILES, "List more with search.");
        return { text: text || "[The folder has no files.]" };
      }
      const { bytes } = await files.read(path);
      if (!bytes) return undefined;
      const where = elsewhere ? `[This is ${path}.]\n` : "";
      const image = asImage(bytes);
      if (image) return { text: `${where}[An image, which comes with this message.]`, image };
      const decoded = await files.decode(path, bytes);
      return { text: where + (decoded ? excerpt(decoded, offset, limit) : binaryNote(given, bytes)) };
    } catch (error) {
      return { text: `Not attached: ${messageOf(error)}` };
    }
  }
}
