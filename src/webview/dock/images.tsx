import type { VNode } from "preact";
import { IMAGE_TYPES, MAX_IMAGE_BYTES, MAX_IMAGES } from "../../protocol/view-constants.ts";
import { IconButton } from "../controls.tsx";
import { type DraftImage, images } from "../draft.ts";
import { thenType } from "../focus.ts";
import { complain } from "../host.ts";

/** Several times a camera's photo. */
const MAX_FILE_BYTES = 50_000_000;
/** Providers scale down or refuse what is larger. */
const MAX_SIDE_PX = 2_000;

/** A screenshot of a large display is over the providers' limits, so it is scaled to fit them. */
async function fitted(file: File): Promise<Blob> {
  const bitmap = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} cannot be read as an image.`);
  });
  try {
    const scale = Math.min(1, MAX_SIDE_PX / Math.max(bitmap.width, bitmap.height));
    if (scale === 1 && file.size <= MAX_IMAGE_BYTES && IMAGE_TYPES.some((type) => type === file.type)) return file;
    const side = (pixels: number): number => Math.max(1, Math.round(pixels * scale));
    const canvas = new OffscreenCanvas(side(bitmap.width), side(bitmap.height));
    const context = canvas.getContext("2d") as OffscreenCanvasRenderingContext2D;
    context.imageSmoothingQuality = "high";
    context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
    const lossless = await canvas.convertToBlob();
    return lossless.size <= MAX_IMAGE_BYTES
      ? lossless
      : await canvas.convertToBlob({ type: "image/jpeg", quality: 0.8 });
  } finally {
    bitmap.close();
  }
}

async function read(file: File): Promise<DraftImage> {
  if (!file.type.startsWith("image/")) throw new Error(`${file.name} is not an image. Mention other files with @.`);
  if (file.size > MAX_FILE_BYTES) throw new Error(`${file.name} is over ${MAX_FILE_BYTES / 1e6} MB. Scale it down.`);
  const image = await fitted(file);
  const reader = new FileReader();
  await new Promise((resolve, reject) => {
    reader.onload = resolve;
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(image);
  });
  return { mediaType: image.type as DraftImage["mediaType"], data: `${reader.result}`.replace(/^.*?,/, "") };
}

export async function attachImages(files: readonly File[]): Promise<void> {
  for (const file of files) {
    const image = await read(file).catch(complain);
    if (images.value.length >= MAX_IMAGES) return complain(`A message holds at most ${MAX_IMAGES} images.`);
    if (image) images.value = [...images.value, image];
  }
}

export function Thumbnails(): VNode | null {
  const remove = (index: number) => thenType(() => (images.value = images.value.toSpliced(index, 1)));
  return images.value.length > 0 ? (
    <div class="thumbnails">
      {images.value.map(({ mediaType, data }, index) => (
        <div key={index} class="thumbnail">
          <img src={`data:${mediaType};base64,${data}`} alt={`Attachment ${index + 1}`} />
          <IconButton icon="close" label={`Remove Attachment ${index + 1}`} onClick={remove(index)} />
        </div>
      ))}
    </div>
  ) : null;
}
