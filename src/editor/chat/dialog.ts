import * as vscode from "vscode";
import type { CaughtKeys } from "../../bridge/view-connection.ts";
import { catchIn, type Input, showUntilHidden } from "./caught-keys.ts";

/**
 * One command's run of pickers and input boxes. The editor cannot give the focus back to a webview, and gives it to the
 * open file instead. So each input stays up after its answer, until the next one or a chat's view takes over.
 */
export class Dialog {
  private keys: CaughtKeys | undefined;

  /**
   * Resolves with the first `answer`, or `undefined` when the user leaves. `over` aborts in both cases. What is typed
   * after the answer is for the chat, unless a secret may come next.
   */
  ask<T>(
    input: Input,
    listen: (answer: (value: T) => void, over: AbortSignal) => void,
    { nearSecret = false } = {},
  ): Promise<T | undefined> {
    this.keys = undefined;
    const over = new AbortController();
    return new Promise((resolve) => {
      listen((value) => {
        if (over.signal.aborted) return;
        over.abort();
        input.busy = true;
        const keys = catchIn(input, hidden);
        this.keys = nearSecret ? Object.assign(keys, { typed: keys.typed.then(() => "") }) : keys;
        resolve(value);
      }, over.signal);
      const hidden = showUntilHidden(input);
      void hidden.then(() => {
        over.abort();
        resolve(undefined);
      });
    });
  }

  pick<T extends vscode.QuickPickItem>(
    items: readonly T[],
    {
      nearSecret,
      ...options
    }: Partial<Pick<Input, "title" | "placeholder" | "ignoreFocusOut">> & { nearSecret?: true },
  ): Promise<T | undefined> {
    const picker = Object.assign(vscode.window.createQuickPick<T>(), options, { items });
    const listen = (answer: (item: T) => void) =>
      picker.onDidAccept(() => picker.selectedItems[0] && answer(picker.selectedItems[0]));
    return this.ask(picker, listen, { nearSecret });
  }

  text(options: Partial<Pick<vscode.InputBox, "title" | "prompt" | "value">>): Promise<string | undefined> {
    const box = Object.assign(vscode.window.createInputBox(), options);
    return this.ask<string>(box, (answer) => box.onDidAccept(() => answer(box.value)));
  }

  /** The keys since the last answer. Whoever takes them closes that input. */
  takeKeys(): CaughtKeys | undefined {
    const { keys } = this;
    this.keys = undefined;
    return keys;
  }
}
