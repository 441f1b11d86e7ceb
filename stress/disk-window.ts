// The window of `disk.ts`. It exits with an error when a check fails.
import assert from "node:assert/strict";
import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { rewind } from "../src/chat/rewind.ts";
import { startApp } from "../test/support/app.ts";

const [name, base, storedId] = process.argv.slice(2);
const world = await startApp({ base });
const prompts = (chat) => chat.events().flatMap(({ type, text }) => (type === "user" ? text : []));

/** Returns what frees the space again. */
function fill(folder: string) {
  assert.throws(() => writeFileSync(join(folder, "filler"), Buffer.alloc(2_000_000)), /ENOSPC/);
  return () => rmSync(join(folder, "filler"));
}

const cases = {
  async fullStore() {
    await world.chat.send({ text: "Before" });
    let free = () => {};
    world.model.script(() => {
      free = fill(world.storage);
      return "A reply that cannot be kept. ".repeat(1_000);
    });
    assert.match((await world.chat.send({ text: "During" })).error.message, /cannot be saved.*ENOSPC.*Free some space/);
    const refused = await world.chat.send({ text: "x".repeat(20_000) }).then(
      ({ error }) => error,
      (error) => error,
    );
    assert.match(refused.message, /cannot be saved/);
    free();
    assert.equal((await world.chat.send({ text: "After" })).reply, "Done.");
    await world.reload();
    assert.deepEqual(prompts(world.chat), ["Before", "During", "After"]);
  },

  async fullWorkspace() {
    writeFileSync(join(world.workspace, "a.txt"), "old\n");
    let free = fill(world.workspace);
    const result = await world.callTool("edit", { path: "a.txt", oldText: "old", newText: "new ".repeat(5_000) });
    assert.match(result.text, /no space left|disk is full/i);
    assert.equal(world.read("a.txt"), "old\n");
    assert.deepEqual(readdirSync(world.workspace).sort(), ["a.txt", "filler"]);

    free();
    const { review } = world.app.files;
    await world.callTool("edit", { path: "a.txt", oldText: "old", newText: "new" });
    free = fill(world.workspace);
    await rewind(review, world.chat);
    assert.match(world.chat.events().findLast(({ type }) => type === "notice").text, /a\.txt: .*no space left/);
    assert.deepEqual([world.read("a.txt"), (await review.pending(world.chat)).length], ["new\n", 1]);
    free();
    await review.revertAll(world.chat);
    assert.equal(world.read("a.txt"), "old\n");
  },

  async readOnlyStore() {
    const chat = await world.app.chats.open(storedId);
    assert.deepEqual(prompts(chat), ["Stored before"]);
    await assert.rejects(chat.send({ text: "More" }), /cannot be saved.*read-only.*writable/);
    assert.equal((await world.app.chats.search("stored")).length, 1);
  },
};

await cases[name]();
await world.close();
