import { createHash } from "node:crypto";
import type { PluginApi } from "outrigger";

/** All notes go into each chat's instructions, so both limits bound what a chat costs. */
const MAX_NOTES = 50;
const MAX_NOTE_CHARS = 500;

export interface Note {
  id: string;
  text: string;
}

const shortHash = (text: string, length: number): string =>
  createHash("sha256").update(text).digest("hex").slice(0, length);

/** One project's notes. Each is a file of its own, so two windows never overwrite each other's. */
export class Notes {
  private readonly files: PluginApi["fs"];
  private readonly folder: string;

  constructor(files: PluginApi["fs"], project: string) {
    this.files = files;
    this.folder = shortHash(project, 16);
  }

  /** Oldest first. */
  async list(): Promise<Note[]> {
    const entries = (await this.files.list(this.folder)).filter(({ name }) => name.endsWith(".txt"));
    entries.sort((a, b) => a.mtimeMs - b.mtimeMs);
    const read = async (name: string): Promise<Note> => ({
      id: name.replace(".txt", ""),
      text: (await this.files.readText(`${this.folder}/${name}`)) ?? "",
    });
    return Promise.all(entries.map(({ name }) => read(name)));
  }

  async add(given: string): Promise<Note> {
    const text = given.replace(/\s+/g, " ").trim();
    if (!text || text.length > MAX_NOTE_CHARS) throw new Error(`A note has 1 to ${MAX_NOTE_CHARS} characters.`);
    if ((await this.files.list(this.folder)).length >= MAX_NOTES) {
      throw new Error(`There are ${MAX_NOTES} notes already. Forget one first.`);
    }
    const id = shortHash(text, 8);
    await this.files.writeText(`${this.folder}/${id}.txt`, text);
    return { id, text };
  }

  /** False when there is no such note. */
  async forget(id: string): Promise<boolean> {
    const path = `${this.folder}/${id}.txt`;
    if (!/^[0-9a-f]+$/.test(id) || !(await this.files.exists(path))) return false;
    await this.files.remove(path);
    return true;
  }
}

export const formatNotes = (notes: Note[]): string => notes.map(({ id, text }) => `[${id}] ${text}`).join("\n");
