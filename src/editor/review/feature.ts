import { basename, resolve } from "node:path";
import * as vscode from "vscode";
import * as z from "zod";
import type { App } from "../../app/app.ts";
import { codeOf, messageOf, OutriggerError } from "../../base/errors.ts";
import type { Chat } from "../../chat/chat.ts";
import { resolveLinks } from "../../disk/paths.ts";
import { validate } from "../../protocol/validate.ts";
import type { Feature } from "../feature.ts";
import { notify, plainLabel } from "../notify.ts";
import { ChangedFiles } from "./changed-files.ts";
import { Diffs, ORIGINAL_SCHEME } from "./diffs.ts";
import { editorUri } from "./editor-uri.ts";
import { changesTree, hunkLenses, lineCounts, type Row, summary } from "./views.ts";

const VIEW = "outrigger.changes";
const optionalText = z.string().optional();
const rowSchema = z.object({ path: z.string(), sessionId: optionalText, hunkId: optionalText });

export function reviewFeature(app: App, context: vscode.ExtensionContext): Feature {
  const { review } = app.files;
  const changes = new ChangedFiles(app);
  const diffs = new Diffs(app);
  const setContext = (key: string, value: unknown): unknown =>
    vscode.commands.executeCommand("setContext", `outrigger.${key}`, value);
  const markActive = (): void => {
    const uri = vscode.window.activeTextEditor?.document.uri;
    setContext("activeFileChanged", Boolean(uri && changes.at(uri)?.change));
  };
  context.subscriptions.push(
    changes,
    vscode.workspace.registerTextDocumentContentProvider(ORIGINAL_SCHEME, diffs),
    vscode.languages.registerCodeLensProvider({ scheme: "file" }, hunkLenses(changes)),
    vscode.window.onDidChangeActiveTextEditor(markActive),
    changes.onDidChange(() => {
      setContext("hasChanges", changes.all().length > 0);
      markActive();
      diffs.refresh();
    }),
    app.files.onUndoConflict(async (conflict) => {
      const names = conflict.paths.map((path) => basename(path)).join(", ");
      if (await notify("warning", `Not rewound, so as to keep later changes: ${names}.`, "Compare"))
        await diffs.openConflict(conflict);
    }),
  );
  changes.start();

  async function chatOf(sessionId: unknown): Promise<Chat> {
    const id = validate(optionalText, sessionId, "Expected a chat's id");
    const chat = id === undefined ? changes.chat : await app.chats.open(id);
    if (!chat) throw new OutriggerError("not-found", "No chat is open.");
    return chat;
  }

  /** Commands take `(path, sessionId?, hunkId?)`, a row, or an editor's URI. With nothing they ask for a file. */
  async function rowOf([first, sessionId, hunkId]: unknown[]): Promise<Row | undefined> {
    if (first === undefined) {
      await changes.settle();
      const items = changes.all().map((entry) => ({
        label: plainLabel(vscode.workspace.asRelativePath(entry.uri)),
        description: summary(entry.change?.hunks ?? []),
        entry,
      }));
      return (
        await vscode.window.showQuickPick(items, {
          title: "Changed Files",
          placeHolder: items.length > 0 ? undefined : "This chat has no changes to review",
        })
      )?.entry;
    }
    const given =
      first instanceof vscode.Uri
        ? { path: first.fsPath }
        : typeof first === "string"
          ? { path: first, sessionId, hunkId }
          : first;
    const row = validate(rowSchema, given, "Expected a file's path");
    const chat = await chatOf(row.sessionId);
    return { ...row, sessionId: chat.id, path: await resolveLinks(resolve(chat.cwd, row.path)) };
  }

  async function rowAtCursor(): Promise<Row> {
    await changes.settle();
    const editor = vscode.window.activeTextEditor;
    const entry = editor && changes.at(editor.document.uri);
    const line = editor?.selection.active.line ?? 0;
    const onOriginal = editor?.document.uri.scheme === ORIGINAL_SCHEME;
    const hunk = entry?.change?.hunks.find((candidate) => {
      const [start, lines] = onOriginal ? [candidate.oldLine, candidate.removed] : [candidate.newLine, candidate.added];
      return line >= start && line < start + Math.max(1, lines.length);
    });
    if (!entry || !hunk) throw new OutriggerError("not-found", "Put the cursor in one of the agent's changes first.");
    return { path: entry.path, sessionId: entry.sessionId, hunkId: hunk.id };
  }

  async function keep(row: Row | undefined): Promise<void> {
    if (!row) return;
    await review.keep(await chatOf(row.sessionId), row.path, row.hunkId);
    await changes.settle();
  }

  /** `mayAsk` is false for a call from a script, which gets the conflict as an error. */
  async function revert(row: Row | undefined, mayAsk: boolean): Promise<void> {
    if (!row) return;
    const { path, hunkId } = row;
    const chat = await chatOf(row.sessionId);
    try {
      await review.revert(chat, path, { hunkId });
    } catch (error) {
      if (!mayAsk || codeOf(error) !== "conflict") throw error;
      const question = `Revert ${basename(path)} and lose the later change?`;
      if (!(await vscode.window.showWarningMessage(question, { modal: true, detail: messageOf(error) }, "Revert")))
        return;
      await review.revert(chat, path, { force: true });
    }
    chat.tell({
      kind: "context",
      text: `The user reverted ${hunkId ? "one of your changes" : "your changes"} to ${path}.`,
    });
    await changes.settle();
  }

  async function list(sessionId: unknown) {
    const chat = await chatOf(sessionId);
    const described = await Promise.all(review.paths(chat).map((path) => review.describe(chat, path)));
    return described
      .filter((file) => file !== undefined)
      .map(({ path, status, conflict, hunks }) => ({
        path,
        status,
        conflict,
        hunks: hunks.map((hunk) => ({ id: hunk.id, line: hunk.newLine + 1, ...lineCounts([hunk]) })),
      }));
  }

  async function revertAll(sessionId: unknown): Promise<void> {
    // The view's title button passes the selected row.
    const scripted = typeof sessionId === "string";
    const chat = await chatOf(scripted ? sessionId : undefined);
    const paths = review.paths(chat);
    const question = `Revert the agent's changes to ${paths.length === 1 ? "1 file" : `${paths.length} files`}?`;
    const detail = "Your own edits, and the changes that you have kept, stay.";
    if (
      paths.length === 0 ||
      (!scripted && !(await vscode.window.showWarningMessage(question, { modal: true, detail }, "Revert All")))
    )
      return;
    const failures: string[] = [];
    const reverted: string[] = [];
    for (const path of paths) {
      await review.revert(chat, path).then(
        () => reverted.push(path),
        (error: unknown) => failures.push(messageOf(error)),
      );
    }
    if (reverted.length > 0)
      chat.tell({ kind: "context", text: `The user reverted your changes to ${reverted.join(", ")}.` });
    await changes.settle();
    if (failures.length > 0)
      throw new OutriggerError("conflict", `Some files were left as they are. ${failures.join(" ")}`);
  }

  return {
    trees: { [VIEW]: changesTree(changes) },
    commands: {
      async "outrigger.review.show"(sessionId) {
        changes.follow(typeof sessionId === "string" ? await chatOf(sessionId) : undefined);
        await changes.settle();
        if (changes.all().length === 0) return void notify("info", "This chat has no changes to review.");
        await setContext("hasChanges", true);
        await vscode.commands.executeCommand(`${VIEW}.focus`);
      },
      "outrigger.review.list": list,
      async "outrigger.review.openDiff"(...args) {
        const row = await rowOf(args);
        if (!row) return;
        const chat = await chatOf(row.sessionId);
        changes.follow(chat);
        const change = await review.describe(chat, row.path);
        if (!change) return void (await vscode.commands.executeCommand("vscode.open", editorUri(row.path)));
        const hunk = change.hunks.find(({ id }) => id === row.hunkId) ?? change.hunks[0];
        await diffs.open(row.path, row.sessionId, hunk?.newLine);
      },
      "outrigger.review.keep": async (...args) => keep(await rowOf(args)),
      "outrigger.review.revert": async (...args) => revert(await rowOf(args), typeof args[0] !== "string"),
      "outrigger.review.keepHunk": async () => keep(await rowAtCursor()),
      "outrigger.review.revertHunk": async () => revert(await rowAtCursor(), true),
      async "outrigger.review.keepAll"(sessionId) {
        const chat = await chatOf(typeof sessionId === "string" ? sessionId : undefined);
        for (const path of review.paths(chat)) await review.keep(chat, path);
        await changes.settle();
      },
      "outrigger.review.revertAll": revertAll,
    },
  };
}
