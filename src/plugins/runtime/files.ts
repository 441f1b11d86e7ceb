import { messageOf } from "../../base/errors.ts";
import { call } from "./host-link.ts";

type Kind = "fs" | "workspaceFs" | "pluginData" | "fileRoots";

/** A file API. The host finds the folder from `kind` and `key`; `root` is only for showing. */
export function fileApi(kind: Kind, key: string, root: () => string) {
  const readBytes = (path: string): Promise<Uint8Array | null> => call(`${kind}.readBytes`, key, path);
  const stat = (path: string) => call(`${kind}.stat`, key, path);

  async function writeBytes(path: string, bytes: Uint8Array): Promise<void> {
    await call(`${kind}.writeBytes`, key, path, bytes);
  }

  async function readText(path: string): Promise<string | null> {
    const bytes = await readBytes(path);
    return bytes && Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString();
  }

  async function writeText(path: string, text: string): Promise<void> {
    if (typeof text !== "string") throw new TypeError(`writeText takes a string, and got ${typeof text}.`);
    await writeBytes(path, Buffer.from(text));
  }

  async function readJson(path: string): Promise<unknown> {
    const bytes = await readBytes(path);
    try {
      return bytes && JSON.parse(new TextDecoder().decode(bytes));
    } catch (error) {
      throw new SyntaxError(`${path} is not valid JSON: ${messageOf(error)}`);
    }
  }

  return {
    get root(): string {
      return root();
    },
    readBytes,
    readText,
    readJson,
    writeBytes,
    writeText,
    writeJson: async (path: string, value: unknown) => writeText(path, `${JSON.stringify(value ?? null, null, 2)}\n`),
    list: (path = ".") => call(`${kind}.list`, key, path),
    stat,
    exists: async (path: string) => (await stat(path)) !== null,
    mkdir: (path: string) => call(`${kind}.mkdir`, key, path),
    remove: (path: string) => call(`${kind}.remove`, key, path),
  };
}
