declare module "*.css";

declare function acquireVsCodeApi(): {
  postMessage(message: unknown): void;
  getState(): unknown;
  setState(state: unknown): void;
};

interface Window {
  /** What `boot.ts` hands to the view. */
  outriggerBoot?: { box: HTMLTextAreaElement; messages: import("../protocol/view.ts").ToView[]; stop(): void };
}
