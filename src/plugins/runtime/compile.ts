// A bundle of its own, so that a start with nothing new to compile never reads it.
import { transform } from "sucrase";

/** Removes the types and keeps each line where it was. */
export function stripTypes(source: string, filePath: string): string {
  return transform(source, { transforms: ["typescript"], disableESTransforms: true, filePath }).code;
}
