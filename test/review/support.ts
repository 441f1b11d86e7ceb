import { readdirSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { rewind, undoLast } from "../../src/chat/rewind.ts";
import { workspaceWith } from "../tools/files/support.ts";
import { foldersIn, readTree, recordCommand } from "./tree.ts";

export const numbered = (count: number) => Array.from({ length: count }, (_, at) => `line ${at + 1}\n`).join("");

export const sizeOf = (folder: string): number =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .map((name) => statSync(join(folder, name)))
    .reduce((sum, found) => sum + (found.isFile() ? found.size : 0), 0);

/** The whole product, with what a user does in review, by the names of files. */
export async function reviewing(files: Record<string, string | Uint8Array>, options = {}) {
  const world = await workspaceWith(files, options);
  const { path } = world;
  const review = () => world.app.files.review;
  const describe = (name: string) => review().describe(world.chat, path(name));
  const hunkId = async (name: string, hunk?: number) =>
    hunk === undefined ? undefined : (await describe(name)).hunks[hunk].id;
  return Object.assign(world, {
    review,
    describe,
    /** `status name` for each file that awaits review. */
    async listed(chat = world.chat) {
      const described = (await review().pending(chat)).map((file) => review().describe(chat, file.path));
      const changes = (await Promise.all(described)).filter(Boolean);
      return changes.map((change) => `${change.status} ${relative(world.workspace, change.path)}`).sort();
    },
    keep: async (name: string, hunk?: number) => review().keep(world.chat, path(name), await hunkId(name, hunk)),
    revert: async (name: string, hunk?: number, consent = {}) =>
      review().revert(world.chat, path(name), { hunkId: await hunkId(name, hunk), ...consent }),
    revertAll: () => review().revertAll(world.chat),
    /** To the prompt with this place among those that stand, or to the last. */
    rewind(prompt = -1, consent = {}) {
      const { seq } = world.chat
        .events()
        .filter(({ type }) => type === "user")
        .at(prompt);
      return rewind(review(), world.chat, { seq, ...consent });
    },
    undo: (id?: number) => undoLast(review(), world.chat, id),
    /** As the user would, from another program. */
    type: (name: string, old: string, text: string) => world.put(name, world.read(name).replace(old, text)),
    /** One prompt, whose reply makes these calls. */
    async act(...calls: [string, unknown][]) {
      world.model.script({ calls }, "Done.");
      await world.chat.send({ text: "Go on." });
    },
    /** One prompt, during which a command does `work`. */
    async command(work: () => unknown, author = {}) {
      await world.chat.send({ text: "Run it." });
      return recordCommand(world.app.files.ledger, world.workspace, { chatId: world.chat.id, ...author }, work);
    },
    tree: () => [readTree(world.workspace), foldersIn(world.workspace)],
    book: (name = "") => join(world.storage, "ledger/chats", world.chat.id, name),
  });
}

export const edit = (path: string, oldText: string, newText: string): [string, unknown] => [
  "edit",
  { path, oldText, newText },
];
