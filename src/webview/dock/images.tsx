import type { VNode } from "preact";
import { IMAGE_TYPES, MAX_IMAGE_BYTES, MAX_IMAGES } from "../../protocol/view-constants.ts";
import { IconButton } from "../controls.tsx";
import { type DraftImage, focusMessageBox, images } from "../draft.ts";
import { complain } from "../host.ts";

async function read(file: File): Promise<DraftImage> {
  const mediaType = IMAGE_TYPES.find((type) => type === file.type);
  if (!mediaType) throw new Error(`${file.name} is not a PNG, JPEG, GIF or WebP image. Mention other files with @.`);
  if (file.size > MAX_IMAGE_BYTES)
    throw new Error(`${file.name} is over ${MAX_IMAGE_BYTES / 1e6} MB. Crop it or scale it down.`);
  const reader = new FileReader();
  await new Promise((resolve) => {
    reader.onloadend = resolve;
    reader.readAsDataURL(file);
  });
  const data = `${reader.result}`.split(",")[1];
  if (!data) throw new Error(`${file.name} is empty or cannot be read.`);
  return { mediaType, data };
}

export async function attachImages(files: readonly File[]): Promise<void> {
  for (const file of files) {
    const image = await read(file).catch(complain);
    if (images.value.length >= MAX_IMAGES) return complain(`A message holds at most ${MAX_IMAGES} images.`);
    if (image) images.value = [...images.value, image];
  }
}

export function Thumbnails(): VNode | null {
  const remove = (index: number): void => {
    images.value = images.value.toSpliced(index, 1);
    focusMessageBox();
  };
  return images.value.length > 0 ? (
    <div class="thumbnails">
      {images.value.map(({ mediaType, data }, index) => (
        <div key={index} class="thumbnail">
          <img src={`data:${mediaType};base64,${data}`} alt={`Attachment ${index + 1}`} />
          <IconButton icon="close" label={`Remove Attachment ${index + 1}`} onClick={() => remove(index)} />
        </div>
      ))}
    </div>
  ) : null;
}
