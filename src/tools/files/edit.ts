import * as z from "zod";
import { OutriggerError } from "../../base/errors.ts";
import { defineTool, type Tool } from "../tool.ts";
import { prepareChange } from "./change.ts";
import { type FileEnvironment, pathArgument } from "./environment.ts";
import { binaryNote } from "./excerpt.ts";
import { missingFile } from "./read.ts";
import { replaceText } from "./replace-text.ts";

export function editTool(environment: FileEnvironment): Tool {
  return defineTool({
    name: "edit",
    description:
      "Replaces text in a file. oldText must match exactly, tabs and spaces included, and only once unless replaceAll is set; keep it as short as is unique. Line endings and encoding are kept for you. Several edits in one reply are made in order.",
    schema: z.object({
      path: pathArgument,
      oldText: z.string().describe("Without the line numbers that read shows"),
      newText: z.string(),
      replaceAll: z.boolean().nullish(),
    }),
    prepare: (args, context) =>
      prepareChange(environment, context, {
        path: args.path,
        blind: { before: args.oldText, after: args.newText },
        async apply({ path, name, bytes, decoded }) {
          if (!bytes) throw await missingFile(context, name, path);
          if (!decoded) throw new OutriggerError("binary", binaryNote(name, bytes));
          const { text, count } = replaceText(decoded.text, args);
          return { text, summary: count === 1 ? `Edited ${name}.` : `Edited ${name} in ${count} places.` };
        },
      }),
  });
}
