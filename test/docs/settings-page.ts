// docs/settings.md and docs/limits.md, from the manifest and the constants.

import { MAX_SNAPSHOT_EVENTS } from "../../src/bridge/feed.ts";
import { MAX_BODY_BYTES, MAX_CONNECTIONS } from "../../src/bridge/server.ts";
import { MAX_LISTED_FILES } from "../../src/bridge/tries.ts";
import { MAX_RUNNING_TASKS } from "../../src/chat/background-tasks.ts";
import { MAX_FINDING_CHARS } from "../../src/chat/side/side-chat.ts";
import { MAX_OPEN_SIDE_CHATS } from "../../src/chat/side/side-chats.ts";
import { MAX_PROMPT_CHARS, MAX_QUEUED } from "../../src/chat/turn-queue.ts";
import { MAX_ATTACHMENTS } from "../../src/chat/typed-text.ts";
import { MAX_CHAT_BYTES } from "../../src/chat-log/log-file.ts";
import { MAX_SEARCH_RESULTS } from "../../src/chat-log/store.ts";
import { MAX_REQUEST_IMAGE_BYTES, MAX_REQUEST_IMAGES } from "../../src/models/image-budget.ts";
import { MAX_GUARDED_FOLDERS, MAX_HELD_BYTES } from "../../src/protocol/held.ts";
import { NETWORK_LIMITS } from "../../src/protocol/network.ts";
import { MAX_IMAGE_BYTES, MAX_IMAGES } from "../../src/protocol/view-constants.ts";
import { MAX_COVERED_FILE_BYTES } from "../../src/review/recorder.ts";
import { MAX_SECRETS } from "../../src/terminal-host/secrets.ts";
import { MAX_RESULT_CHARS } from "../../src/tools/run-calls.ts";
import { COPY_LIMITS } from "../../src/workspace/copy/limits.ts";

const count = (value: number) => value.toLocaleString("en");
const code = (value: unknown) => `\`${value}\``;
const row = (cells: string[]) =>
  `| ${cells.map((cell) => cell.replaceAll("|", "\\|").replace(/\s+/g, " ")).join(" | ")} |`;
const table = (heads: string[], rows: string[][]) =>
  [row(heads), `|${"---|".repeat(heads.length)}`, ...rows.map(row)].join("\n");

const LIMITS = [
  ["A prompt", `${count(MAX_PROMPT_CHARS)} characters`, "Refused"],
  ["Mentions in a prompt", count(MAX_ATTACHMENTS), "Refused"],
  ["Images in a prompt", `${MAX_IMAGES} of ${MAX_IMAGE_BYTES / 1e6} MB`, "Refused"],
  [
    "Images in a request to a model",
    `${MAX_REQUEST_IMAGES}, and ${MAX_REQUEST_IMAGE_BYTES >> 20} MiB as base64`,
    "The oldest are left out, down to half the limit if the model has seen them. The model and you are told, and the chat keeps them",
  ],
  ["Queued prompts and findings", count(MAX_QUEUED), "Refused"],
  ["One tool result", `${count(MAX_RESULT_CHARS)} characters`, "The middle is cut, with a count"],
  ["Secrets that are hidden in a command's output", count(MAX_SECRETS), "The oldest is forgotten"],
  ["A chat's running background tasks", count(MAX_RUNNING_TASKS), "Refused"],
  ["A stored chat, without its images", `${MAX_CHAT_BYTES >> 20} MiB`, "It takes no more, and stays readable"],
  ["Results of a history search", count(MAX_SEARCH_RESULTS), "The newest are shown"],
  ["Open side chats in a window", count(MAX_OPEN_SIDE_CHATS), "Refused"],
  ["Side chats with their own copy, in a window", count(COPY_LIMITS.copies), "Refused"],
  [
    "A copy's files that git does not ignore",
    `${count(COPY_LIMITS.files)}, and ${COPY_LIMITS.bytes / 2 ** 30} GiB`,
    "No copy is made, and the side chat says why",
  ],
  ["Ignored folders that a copy shows through an overlay", count(COPY_LIMITS.layers), "The others are copied"],
  ["Ignored files that are copied", `${COPY_LIMITS.ignoredBytes / 2 ** 30} GiB`, "The rest is left out, and named"],
  ["A file that is applied from a copy", `${MAX_COVERED_FILE_BYTES >> 20} MiB`, "It is not applied"],
  [
    "Changed files that a copy's panel lists",
    count(MAX_LISTED_FILES),
    "The rest is counted, and applied with the others",
  ],
  ["A finding", `${count(MAX_FINDING_CHARS)} characters`, "Refused"],
  ["Servers of one loopback that reach your browser", count(NETWORK_LIMITS.servers), "The others stay inside"],
  [
    "Your local services that a command can ask for",
    count(NETWORK_LIMITS.services),
    "The others refuse the connection",
  ],
  ["Connections to the proxy, or to one port", count(NETWORK_LIMITS.connections), "Closed at once"],
  ["Hosts that one command waits for", count(NETWORK_LIMITS.questions), "Refused"],
  [
    "Folders of a workspace folder that are searched for repositories",
    count(MAX_GUARDED_FOLDERS),
    "The deepest are not guarded",
  ],
  [
    "A held file",
    `${MAX_HELD_BYTES >> 20} MiB`,
    "It waits beside its place as `NAME.held-…`, and its content is not shown",
  ],
  ["A bridge request", `${MAX_BODY_BYTES >> 20} MiB`, "413"],
  ["A bridge snapshot", `${count(MAX_SNAPSHOT_EVENTS)} events`, "`truncated` is true"],
  ["Bridge connections", count(MAX_CONNECTIONS), "Closed at once"],
];

export function settingsPage({ configuration, commands, menus }): string {
  const settings = Object.entries<any>(configuration.properties).map(([key, setting]) => [
    code(key.replace("outrigger.", "")) + (setting.scope === "machine" ? "" : " †"),
    code(JSON.stringify(setting.default)),
    [
      (setting.markdownDescription ?? setting.description)
        .replace(/`#(.*?)#`/g, "`$1`")
        .replace(/ \[[^\]]*\]\(command:.*?\)\./g, ""),
      setting.enum && `One of ${setting.enum.map(code).join(", ")}.`,
    ]
      .filter(Boolean)
      .join(" "),
  ]);
  const hidden = (id) => menus.commandPalette.some(({ command, when }) => command === id && when === "false");
  const titles = commands.map(({ command, title }) => [
    code(command.replace("outrigger.", "")),
    hidden(command) ? "" : title,
  ]);
  return `# Settings and commands

<!-- Written by test/docs/settings-page.ts. Rewrite it with: npm test -- --project unit docs -u -->

## Settings

A workspace's own settings can change only those marked †, so a repository cannot widen access, point a key at another
address or start a program. A wrong value is an error that names the setting.

${table(["`outrigger.…`", "Default", "Meaning"], settings)}

## Commands

Without arguments a command asks for what it needs. With arguments it shows no dialog, resolves with plain JSON and
rejects with the cause. Arguments are on the pages for [chats](chat.md#from-a-program), [models](models.md#switching),
[review](review.md#commands), [terminals](terminals.md#tabs), [plugins](plugins.md#use) and [MCP](mcp.md#status-and-failures).

${table(["`outrigger.…`", "In the palette"], titles)}
`;
}

export function limitsPage(): string {
  return `# Limits

<!-- Written by test/docs/settings-page.ts. Rewrite it with: npm test -- --project unit docs -u -->

${table(["What", "Limit", "Past it"], LIMITS)}

The others are on the pages for [the chat view](chat-view.md#limits), [models](models.md#failures), [files](edits.md#file-tools), [review](review.md#limits), [checkpoints](checkpoints.md#limits), [terminals](terminals.md#limits),
[command rules](commands.md#limits), [installing plugins](plugins.md#limits), [running plugins](plugin-api.md#limits) and
[MCP](mcp.md#limits).
`;
}
