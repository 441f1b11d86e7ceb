import * as z from "zod";
import { OutriggerError } from "../../base/errors.ts";
import { lineCount, withEndingsOf } from "../../review/line-endings.ts";
import { defineTool, type Tool } from "../tool.ts";
import { prepareChange } from "./change.ts";
import { type FileEnvironment, pathArgument } from "./environment.ts";

export function writeTool(environment: FileEnvironment): Tool {
  return defineTool({
    name: "write",
    description:
      "Creates a file, with its folders, or replaces all of one. An existing file keeps its encoding and line endings. To change part of a file, use edit.",
    schema: z.object({
      path: pathArgument.refine((path) => !/[/\\]$/.test(path), "expected a file, not a folder"),
      content: z.string(),
    }),
    prepare: ({ path: given, content }, context) =>
      prepareChange(environment, context, {
        path: given,
        blind: { before: "", after: content },
        async apply({ path, name, bytes, decoded, unsaved, changedSincePreview }) {
          const seen = bytes ? await environment.seen.compare(context, path, bytes) : "unseen";
          if (changedSincePreview || seen === "changed" || (unsaved && seen !== "same")) {
            const news = unsaved ? "has unsaved changes that you have not seen" : "has changed since you last saw it";
            throw new OutriggerError("stale", `${name} ${news}, so it was not replaced. Read it first.`);
          }
          // Content that spells out its own carriage returns is meant as it is.
          const literal = !decoded || content.includes("\r");
          const text = decoded ? content.replace(/^\uFEFF/, "") : content;
          const lines = lineCount(content);
          return {
            text: literal ? text : withEndingsOf(decoded.text, text),
            summary: `${bytes ? "Replaced" : "Created"} ${name} (${lines} ${lines === 1 ? "line" : "lines"}).`,
          };
        },
      }),
  });
}
