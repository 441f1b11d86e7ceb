// Runs as a program of its own, for a user whom file modes bind: root reads and writes whatever they say.
import { execFileSync } from "node:child_process";
import { startApp } from "../support/app.ts";

if (process.getuid?.() === 0) {
  process.setgid?.(65534);
  process.setuid?.(65534);
}
const world = await startApp({
  env: { PATH: "/usr/bin:/bin" },
  ports: { distDir: process.argv[2] },
  settings: { approvals: "never" },
});
for (const [command, check] of JSON.parse(process.argv[3])) {
  const { text } = await world.callTool("shell", { command, yieldMs: 50_000 });
  const found = execFileSync("sh", ["-c", `${check}; chmod -R u+rwX .`], { cwd: world.workspace, encoding: "utf8" });
  console.log(JSON.stringify([text.split("\n")[0], /held the change/.test(text), found]));
}
await world.close();
