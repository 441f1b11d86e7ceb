import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { delay } from "../../src/base/async.ts";
import { writeFiles } from "./app.ts";

/** Has an app start its terminal host with a probe. Returns a way to read what that holds after a collection, in MB. */
export async function probeHostMemory(world): Promise<() => Promise<number>> {
  const [dist, file] = [join(world.base, "probed"), join(world.base, "memory")];
  const probe = `
    require("node:v8").setFlagsFromString("--expose-gc");
    const [collect, fs] = [require("node:vm").runInNewContext("gc"), require("node:fs")];
    process.on("SIGUSR2", () => {
      for (const _ of [1, 2, 3]) collect();
      const { heapUsed, arrayBuffers } = process.memoryUsage();
      fs.writeFileSync(${JSON.stringify(`${file}.new`)}, String((heapUsed + arrayBuffers) / 1e6));
      fs.renameSync(${JSON.stringify(`${file}.new`)}, ${JSON.stringify(file)});
    });
    require(${JSON.stringify(join(world.ports.distDir, "terminal-host.js"))});`;
  writeFiles(dist, { "terminal-host.js": probe });
  for (const name of readdirSync(world.ports.distDir)) {
    if (!existsSync(join(dist, name))) symlinkSync(join(world.ports.distDir, name), join(dist, name));
  }
  world.ports.distDir = dist;
  await world.reload();
  return async () => {
    const { pid } = JSON.parse(
      readFileSync(join(world.storage, "terminals/hosts", `${world.ports.windowId}.json`), "utf8"),
    );
    rmSync(file, { force: true });
    process.kill(pid, "SIGUSR2");
    while (!existsSync(file)) await delay(10);
    return Number(readFileSync(file, "utf8"));
  };
}

const LONG_LINES = "printf '\\e[32m%0400d\\e[m\\n' {1..200}";

/** Opens terminals that print 200 long lines, and closes each as its tab would: half after their end, half before. */
export async function openAndClose({ app: { terminals }, workspace }, count: number): Promise<void> {
  for (let index = 0; index < count; index++) {
    const args = ["-c", `${LONG_LINES}; echo END; ${index % 2 ? "read" : ""}`];
    const { id } = await terminals.open({ target: "shell", title: "bash", program: "/bin/bash", args, cwd: workspace });
    let link: Promise<any> | undefined;
    await new Promise<void>((done) => {
      link = terminals.attach(
        id,
        { cols: 120, rows: 30 },
        {
          draw(text, confirm) {
            if (confirm) void link?.then((tab) => tab.acknowledge());
            if (index % 2 && text.includes("END")) done();
          },
          changed: ({ end }) => end && done(),
          title() {},
          bell() {},
        },
      );
    });
    (await link).detach();
    await terminals.stop(id, { spareDaemons: true });
  }
}
