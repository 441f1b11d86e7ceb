/** A shorter answer, such as a hidden `y`, would blank out ordinary text. */
const MIN_LENGTH = 3;
const MAX_SECRETS = 16;

/** What the user typed at password prompts, kept in memory to be blanked out should the program print it. */
export class Secrets {
  private known: string[] = [];
  private typing = "";

  note(text: string, done: boolean): void {
    this.typing = done ? "" : text;
    if (!done || text.length < MIN_LENGTH) return;
    this.known = [...this.known.slice(1 - MAX_SECRETS), text];
  }

  /** Keeps the length, so that a screen keeps its layout. */
  hide(text: string): string {
    if (this.known.length === 0 && !this.typing) return text;
    return [...this.known, this.typing]
      .filter((secret) => secret.length >= MIN_LENGTH)
      .sort((a, b) => b.length - a.length)
      .reduce((hidden, secret) => hidden.replaceAll(secret, "*".repeat(secret.length)), text);
  }

  /** For rows of a screen, where a secret may have been wrapped. */
  hideInRows(text: string): string {
    const joined = this.hide(text.replaceAll("\n", ""));
    let at = 0;
    return text.replace(/[^\n]+/g, (row) => {
      at += row.length;
      return joined.slice(at - row.length, at);
    });
  }
}
