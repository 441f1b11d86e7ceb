import * as z from "zod";
import { ACCESS_MODES } from "../../protocol/access.ts";

export const shellSchema = z.object({
  command: z.string().regex(/\S/, "The command is empty"),
  pty: z.boolean().optional().describe("Run in a 120x30 terminal: for prompts, REPLs and full-screen programs."),
  background: z.boolean().optional().describe("Return its id at once: for servers and watchers."),
  yieldMs: z.number().optional().describe("Wait this long, then leave it running. 10 to 120000, default 10000."),
  timeoutSec: z
    .number()
    .min(0)
    .max(1_000_000)
    .default(1_800)
    .describe("End it after this long, in the background too. 0 sets no limit, as a server needs."),
  cwd: z.string().optional().describe("The folder for this command, relative to the working directory."),
  env: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])).optional(),
  notifyOnExit: z.boolean().optional().describe("Be woken when it exits in the background. Default true."),
  network: z
    .boolean()
    .optional()
    .describe("Ask the user for the whole network. Only for a program that ignores proxies."),
  readable: z
    .array(z.string())
    .max(16)
    .optional()
    .describe("Ask the user for hidden files or sockets that it must read."),
  writable: z
    .array(z.string())
    .max(16)
    .optional()
    .describe("Ask the user for paths outside the workspace. End a new folder with /."),
  access: z
    .enum(ACCESS_MODES)
    .optional()
    .describe("Ask the user for this access, after the sandbox refused something."),
  justification: z.string().optional().describe("One sentence for the user, on why it needs what it asks for."),
});
export type ShellArguments = z.infer<typeof shellSchema>;

const ACTIONS = [
  "list",
  "poll",
  "log",
  "screen",
  "write",
  "send-keys",
  "submit",
  "paste",
  "kill",
  "clear",
  "remove",
] as const;

export const processSchema = z.object({
  action: z.enum(ACTIONS),
  id: z.string().optional(),
  waitMs: z.number().min(0).optional().describe("Default 0, or 30000 with until. At most 600000."),
  until: z.string().max(2_000).optional().describe("Plain text to wait for."),
  offset: z.int().optional().describe("How many to skip. In a log, a negative one counts from the end."),
  limit: z.int().min(1).optional(),
  data: z.string().optional(),
  eof: z.boolean().optional(),
  keys: z.array(z.string()).optional().describe("Names such as Enter, Escape, Tab, Up, PageDown, F5, C-c, M-x."),
  hex: z
    .union([z.array(z.string()), z.string()])
    .optional()
    .describe("Bytes, such as 1b."),
  literal: z.string().optional().describe("Text to type."),
  text: z.string().optional(),
  bracketed: z.boolean().optional().describe("Default: as the program has asked."),
});
export type ProcessArguments = z.infer<typeof processSchema>;
