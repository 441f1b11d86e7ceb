// Finds or installs the programs that running and testing need, from Debian or conda-forge.
import { existsSync, mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { run, which } from "./run.mjs";

export const cache = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "outrigger");

function asRoot(program, args) {
  const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
  if (process.getuid?.() === 0) return run(program, args, { env });
  return run("sudo", [program, ...args], { env });
}

/** `packages` maps a program to the Debian packages that have it. */
export function ensureSystemPrograms(packages) {
  const missing = Object.entries(packages).filter(([program]) => !which(program));
  if (missing.length === 0) return;
  const names = missing.flatMap(([, name]) => name.split(" "));
  if (!which("apt-get")) throw new Error(`Install ${names.join(", ")} with your package manager, then run this again.`);
  console.log(`Installing ${names.join(", ")}…`);
  asRoot("apt-get", ["update", "-qq"]);
  asRoot("apt-get", ["install", "-y", "-qq", "--no-install-recommends", ...names]);
}

function condaClient() {
  const client = which("micromamba", "mamba", "conda");
  if (client) return client;
  throw new Error(
    "Install micromamba (or mamba or conda), which fetches code-server and llama.cpp, then run this again.",
  );
}

/** Returns the program's path. It is also put on PATH, after the user's own folders. */
export function ensureCondaProgram(program, name, spec = name) {
  const prefix = join(cache, name);
  const path = join(prefix, "bin", program);
  if (!existsSync(path)) {
    console.log(`Installing ${name} from conda-forge into ${prefix}…`);
    mkdirSync(cache, { recursive: true });
    run(condaClient(), ["create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", spec]);
  }
  process.env.PATH += delimiter + join(prefix, "bin");
  return path;
}

/** The command that starts code-server, and the folder that must lead PATH for it to find its own Node. */
export function ensureCodeServer() {
  const program = ensureCondaProgram("code-server", "code-server");
  return { program, bin: join(program, "..") };
}

export function ensureTestPrograms() {
  const linux = process.platform === "linux";
  if (linux) {
    const browser = which("chromium", "chromium-browser", "google-chrome") ? {} : { chromium: "chromium" };
    ensureSystemPrograms({
      ...browser,
      bwrap: "bubblewrap",
      curl: "curl",
      git: "git",
      vim: "vim",
      less: "less",
      python3: "python3",
      openssl: "openssl",
      ps: "procps",
      sudo: "sudo",
      // Others need it to have a second user in a namespace.
      ...(process.getuid() !== 0 && { newuidmap: "uidmap" }),
      "ssh-keygen": "openssh-client",
      make: "make",
      cc: "gcc libc6-dev",
      mvn: "maven",
      "redis-server": "redis-server",
      "pytest-3": "python3-pytest python3-pip python3-venv",
    });
  }
  process.env.OUTRIGGER_CODE_SERVER = ensureCodeServer().program;
  // Debian 12's cannot read a sparse registry.
  if (!which("cargo")) ensureCondaProgram("cargo", "rust");
  ensureCondaProgram("llama-server", "llama.cpp", "llama.cpp=*=cpu*");
}
