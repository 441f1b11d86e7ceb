import { execFile } from "node:child_process";
import { cpSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { confineCommand } from "../../src/sandbox/command.ts";
import { probeSandbox } from "../../src/sandbox/probe.ts";
import { cleanEnv, makeFolders, writeFiles } from "../support/app.ts";

export function exec(program: string, args: readonly string[], options = {}) {
  return new Promise<{ code: number; output: string }>((resolve) => {
    execFile(program, args, options, (error, stdout, stderr) =>
      resolve({ code: error ? Number(error.code) : 0, output: `${stdout}${stderr}` }),
    );
  });
}

/** Throwaway folders, and `run` for a script in the machine's real sandbox. `files` are relative to `base`. */
export async function sandboxed(files: Record<string, string> = {}) {
  const folders = makeFolders();
  onTestFinished(() => rmSync(folders.base, { recursive: true, force: true }));
  writeFiles(folders.base, files);
  const tempDir = join(folders.storage, "temp");
  mkdirSync(tempDir);
  const env = cleanEnv(folders.home) as Record<string, string>;
  const status = await probeSandbox(env);
  if (status.kind === "none") throw new Error(status.problem);
  const hidden = [join(folders.home, ".ssh"), join(folders.home, ".netrc"), folders.storage];
  const request = (script: string, { grant = {}, ...rest }: any = {}) => ({
    grant: { access: "workspace-write", network: false, roots: [folders.workspace], hidden, ...grant },
    argv: ["bash", "-c", script],
    cwd: folders.workspace,
    env,
    tempDir,
    stateDir: folders.storage,
    text: script,
    ...rest,
  });
  async function run(script: string, { sandbox = status, ...options }: any = {}) {
    const command = confineCommand(sandbox, request(script, options));
    for (const { path, copy } of command.guard?.copies ?? []) cpSync(path, copy, { recursive: true });
    for (const path of command.placeholders) mkdirSync(path, { recursive: true });
    return exec(command.program, command.args, { env: command.env, cwd: folders.workspace });
  }
  const outside = (script: string) => exec("bash", ["-ec", script], { env, cwd: folders.workspace });
  return { ...folders, tempDir, env, status, request, run, outside };
}
