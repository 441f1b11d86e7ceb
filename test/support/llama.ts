import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PARROT_REPLY, parrotModel } from "./parrot-model.ts";

export { PARROT_REPLY };

/**
 * llama.cpp's real server, from PATH, with a model that reads one token a byte and always says `PARROT_REPLY`.
 * `providers` reaches it by each of its three APIs; the model ids are `<provider>/parrot`.
 */
export async function startLlama({ contextSize = 65_536 } = {}) {
  const folder = await mkdtemp(join(tmpdir(), "outrigger-llama-"));
  const file = join(folder, "parrot.gguf");
  await writeFile(file, parrotModel());
  const args = ["-m", file, "-a", "parrot", "--host", "127.0.0.1", "--port", "0", "-c", `${contextSize}`, "-np", "1"];
  const server = spawn("llama-server", [...args, "-t", "1", "--temp", "0", "--offline"], {
    env: { PATH: process.env.PATH, HOME: folder },
    stdio: ["ignore", "ignore", "pipe"],
  });
  const closed = once(server, "close").catch(() => {});
  const origin = await new Promise<string>((resolve, reject) => {
    let log = "";
    server.stderr.on("data", (chunk) => {
      log = (log + chunk).slice(-20_000);
      const address = /listening on (http:\/\/[\d.]+:\d+)/.exec(log)?.[1];
      if (address) resolve(address);
    });
    server.on("error", (error) => reject(new Error(`llama-server must be on PATH: ${error.message}`)));
    server.on("exit", () => reject(new Error(`llama-server ended:\n${log}`)));
  });
  const baseUrl = `${origin}/v1`;
  return {
    url: baseUrl,
    providers: {
      compatible: { api: "openai-compatible", baseUrl },
      messages: { api: "anthropic", baseUrl },
      responses: { api: "openai", baseUrl },
    },
    async close() {
      server.kill("SIGKILL");
      await closed;
      await rm(folder, { recursive: true, force: true });
    },
  };
}
