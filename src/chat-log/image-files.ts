// A chat's images are files beside its log, named by their content. The log stays small, and an image is in memory
// only while something uses it.
import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { attempt } from "../base/errors.ts";
import { writeAtomicSync } from "../disk/files.ts";
import type { ChatEvent } from "../protocol/events.ts";
import type { Image } from "../protocol/messages.ts";

/** What a line of the log holds in place of an image. */
interface ImageFile {
  mediaType: string;
  sha256: string;
  base64Length: number;
}

interface WithImages {
  images?: Image[];
  imageFiles?: ImageFile[];
}

/** Each file that holds an image. A kept side chat shares events with its parent, and either may be deleted first. */
const copies = new WeakMap<Image, Set<string>>();

export const imageFolder = (logPath: string): string => `${logPath}.images`;

function openImage(folder: string, { mediaType, sha256, base64Length }: ImageFile): Image {
  const paths = new Set([join(folder, sha256)]);
  const image = {
    mediaType,
    get data(): string {
      return attempt(() => readFileSync([...paths].find(existsSync) ?? "", "base64")) ?? "";
    },
  };
  copies.set(image, paths);
  return Object.defineProperty(image, "base64Length", { value: base64Length });
}

function saveImage(folder: string, image: Image): ImageFile {
  const { mediaType, data } = image;
  const bytes = Buffer.from(data, "base64");
  const sha256 = createHash("sha256").update(bytes).digest("hex");
  const path = join(folder, sha256);
  if (!existsSync(path)) writeAtomicSync(path, bytes);
  copies.get(image)?.add(path);
  return { mediaType, sha256, base64Length: data.length };
}

function mapHolder(event: ChatEvent, change: (holder: WithImages) => WithImages): ChatEvent {
  if (event.type === "queued" && event.prompt) return { ...event, prompt: change(event.prompt) } as ChatEvent;
  return change(event as WithImages) as ChatEvent;
}

/** Writes the event's images, and returns it as its line in the log has it. */
export function saveImages(folder: string, event: ChatEvent): ChatEvent {
  return mapHolder(event, (holder) => {
    if (!holder.images?.length) return holder;
    const { images, ...rest } = holder;
    return { ...rest, imageFiles: images.map((image) => saveImage(folder, image)) };
  });
}

/** The reverse of `saveImages`, which reads nothing yet. */
export function openImages(folder: string, line: ChatEvent): ChatEvent {
  return mapHolder(line, (holder) => {
    if (!holder.imageFiles) return holder;
    const { imageFiles, ...rest } = holder;
    return { ...rest, images: imageFiles.map((file) => openImage(folder, file)) };
  });
}

/** A copy of the event that no longer needs its images' files. */
export const loadImages = (event: ChatEvent): ChatEvent =>
  mapHolder(event, (holder) => ({ ...holder, images: holder.images?.map((image) => ({ ...image })) }));
