import type * as vscode from "vscode";
import type { FilePorts } from "../../tools/files/files.ts";
import { editorDocuments, followDirtyDocuments } from "./documents.ts";
import { Problems } from "./problems.ts";

export function filePorts(context: vscode.ExtensionContext): FilePorts {
  const problems = new Problems();
  context.subscriptions.push(problems, followDirtyDocuments());
  return { documents: editorDocuments, watchProblems: (path, chatId) => problems.watch(path, chatId) };
}
