import { homedir } from "node:os";
import { join } from "node:path";
import type { Ports } from "../app/ports.ts";
import { resolveLinks } from "../disk/paths.ts";
import type { Boundary } from "../protocol/access.ts";

/** Where keys, tokens and passwords are usually kept, relative to the home folder. */
export const CREDENTIAL_PATHS = [
  ".ssh",
  ".gnupg",
  ".aws",
  ".azure",
  ".kube",
  ".docker",
  ".netrc",
  ".npmrc",
  ".pypirc",
  ".git-credentials",
  ".password-store",
  ".cargo/credentials.toml",
  ".config/gcloud",
  ".config/gh",
  ".config/git/credentials",
  ".config/code-server",
  ".local/share/keyrings",
  ".codex",
  ".claude",
  ".claude.json",
  ".gemini",
  "Library/Keychains",
];

const resolveAll = (paths: readonly string[]): Promise<string[]> =>
  Promise.all(paths.map((path) => resolveLinks(path).catch(() => path)));

/** Resolved again only when the workspace's folders change, since every tool call asks. */
export function trackBoundary(ports: Ports): () => Promise<Boundary> {
  let known: { key: string; boundary: Promise<Boundary> } | undefined;
  const resolve = async (folders: readonly string[]): Promise<Boundary> => {
    const credentials = CREDENTIAL_PATHS.map((path) => join(ports.env.HOME ?? homedir(), path));
    const hidden = await resolveAll([...credentials, ports.storageDir, ...ports.privatePaths]);
    return { roots: await resolveAll(folders), hidden };
  };
  return () => {
    const folders = ports.workspace.folders();
    const key = folders.join("\0");
    if (known?.key !== key) known = { key, boundary: resolve(folders) };
    return known.boundary;
  };
}
