// Reads git's index (gitformat-index, versions 2 to 4). Each entry says which blob a file had while it had a given stat.
import { createHash } from "node:crypto";
import type { BigIntStats, Stats } from "node:fs";

const HEADER_BYTES = 12;
const STAT_BYTES = 40;
const EXTENDED = 0x4000;
const GITLINK = 0o160000;

/** Names, each with the place of its entry. */
export type IndexFolder = ReadonlyMap<string, number>;

export class GitIndex {
  /** By path below the top, empty or ending in a slash. It has every folder with something tracked below it. */
  private readonly folders = new Map<string, Map<string, number>>();
  /** The id of the file that holds most entries, when the index is split. */
  readonly shared: string | undefined;

  /** Throws on a damaged index. */
  constructor(
    private readonly bytes: Buffer,
    private readonly writtenMs: number,
    private readonly idBytes: number,
  ) {
    const version = bytes.readUInt32BE(4);
    if (bytes.toString("latin1", 0, 4) !== "DIRC" || version < 2 || version > 4) throw new Error("Unknown index.");
    const text = bytes.toString("latin1");
    let at = HEADER_BYTES;
    let path = "";
    let folderPath: string | undefined;
    let folder = new Map<string, number>();
    for (let left = bytes.readUInt32BE(8); left > 0; left--) {
      const entry = at;
      at += STAT_BYTES + idBytes;
      at += bytes.readUInt16BE(at) & EXTENDED ? 4 : 2;
      let kept = "";
      if (version === 4) {
        let dropped = -1;
        do dropped = (dropped + 1) * 128 + (bytes.readUInt8(at) & 127);
        while (bytes.readUInt8(at++) & 128);
        kept = path.slice(0, path.length - dropped);
      }
      const end = text.indexOf("\0", at);
      if (end < 0) throw new Error("The index is cut short.");
      path = kept + text.slice(at, end);
      at = version === 4 ? end + 1 : entry + ((end - entry + 8) & ~7);

      const name = /[\x80-\xff]/.test(path) ? Buffer.from(path, "latin1").toString() : path;
      const cut = name.lastIndexOf("/") + 1;
      if (cut !== folderPath?.length || !name.startsWith(folderPath)) {
        folderPath = name.slice(0, cut);
        folder = this.add(folderPath);
      }
      if (bytes.readUInt32BE(entry + 24) === GITLINK) this.add(`${name}/`);
      else folder.set(name.slice(cut), entry);
    }
    this.shared = text.startsWith("link", at) ? bytes.toString("hex", at + 8, at + 8 + idBytes) : undefined;
  }

  folder(path: string): IndexFolder | undefined {
    return this.folders.get(path);
  }

  id(entry: number): string {
    return this.bytes.toString("hex", entry + STAT_BYTES, entry + STAT_BYTES + this.idBytes);
  }

  /** Of the working file, which a filter may have made longer or shorter than the blob. */
  size(entry: number): number {
    return this.bytes.readUInt32BE(entry + 36);
  }

  /** Whether the file is untouched since git read it. One that changed in the tick of the index may have changed twice. */
  vouchesFor(entry: number, stats: Pick<Stats, "size" | "mtimeMs" | "ctimeMs">): boolean {
    return (
      stats.size === this.size(entry) &&
      stats.ctimeMs < this.writtenMs &&
      stats.mtimeMs === this.time(entry + 8) &&
      // Git for Windows keeps the time of creation there.
      (stats.ctimeMs === this.time(entry) || process.platform === "win32")
    );
  }

  /** This index for another working tree, in which the files of these entries are the same but have these stats. */
  restamped(stats: ReadonlyMap<number, BigIntStats>): Buffer {
    const bytes = Buffer.from(this.bytes);
    const second = 1_000_000_000n;
    for (const [entry, { ctimeNs, mtimeNs, dev, ino, uid, gid }] of stats) {
      const mode = BigInt(bytes.readUInt32BE(entry + 24));
      const fields = [ctimeNs / second, ctimeNs % second, mtimeNs / second, mtimeNs % second, dev, ino, mode, uid, gid];
      for (const [at, value] of fields.entries())
        bytes.writeUInt32BE(Number(BigInt.asUintN(32, value)), entry + 4 * at);
    }
    const end = bytes.length - this.idBytes;
    createHash(this.idBytes === 20 ? "sha1" : "sha256")
      .update(bytes.subarray(0, end))
      .digest()
      .copy(bytes, end);
    return bytes;
  }

  private time(at: number): number {
    return this.bytes.readUInt32BE(at) * 1000 + this.bytes.readUInt32BE(at + 4) / 1e6;
  }

  private add(path: string): Map<string, number> {
    let folder = this.folders.get(path);
    if (!folder) {
      folder = new Map();
      this.folders.set(path, folder);
      if (path) this.add(path.slice(0, path.lastIndexOf("/", path.length - 2) + 1));
    }
    return folder;
  }
}
