// The focus moves when the user acts. By the time that the extension answers, they may be typing elsewhere.
type Box = { current: HTMLTextAreaElement | null };

export const messageBox: Box = { current: null };
export const findingBox: Box = { current: null };

/** Never takes it from outside the view, which includes the frame that the editor puts around this page. */
export function focusIn(box: Box): void {
  if ((window.frameElement?.ownerDocument ?? document).hasFocus()) box.current?.focus();
}

export const focusMessageBox = (): void => focusIn(messageBox);

/** A handler for a control after which the user goes on in the message box. */
export const thenType = (action: () => unknown) => (): void => {
  action();
  focusMessageBox();
};

/** Safe at any time: only keys that would go nowhere, as after a dialog, go to the message box. */
export function takeTyping(): void {
  if (!document.hasFocus() || document.activeElement === document.body) focusMessageBox();
}

/** The editor focuses the frame around this page, where keys are lost, and passes the focus on only 50 ms later. */
export function passFocusOn(): void {
  const around = window.frameElement?.ownerDocument;
  const take = (): void => {
    if (around?.hasFocus() && !document.hasFocus()) window.focus();
  };
  // A browser may refuse a second move while it still handles the first.
  around?.defaultView?.addEventListener("focus", () => {
    queueMicrotask(take);
    setTimeout(take);
  });
}
