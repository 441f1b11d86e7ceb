// A real full disk and a real read-only store, as mounts that only a child in bubblewrap sees.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { bundleProgram } from "../scripts/lib/bundle-program.mjs";
import { startApp } from "../test/support/app.ts";

export async function failDisks(): Promise<string> {
  const program = await bundleProgram("stress/disk-window.ts");
  const world = await startApp();
  const { base, storage, workspace, chat } = world;
  const small = (folder: string) => ["--size", "1000000", "--tmpfs", folder];
  const mounts = {
    fullStore: small(storage),
    fullWorkspace: small(workspace),
    readOnlyStore: ["--ro-bind", storage, storage],
  };
  try {
    await chat.send({ text: "Stored before" });
    for (const [name, mount] of Object.entries(mounts)) {
      await promisify(execFile)("bwrap", [
        "--dev-bind",
        "/",
        "/",
        ...mount,
        process.execPath,
        program,
        name,
        base,
        chat.id,
      ]);
    }
    return "A full store, a full workspace and a read-only store each gave their cause, and nothing stored was lost.";
  } finally {
    await world.close();
  }
}
