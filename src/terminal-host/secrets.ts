/** A shorter answer, such as a hidden `y`, would blank out ordinary text. */
export const MIN_SECRET = 3;
/** In the output of other commands, shorter ones turn up by chance. */
export const MIN_SHARED_SECRET = 6;
export const MAX_SECRETS = 1_000;

const COLOURS = /\x1b\[[\d;:]*[mK]/g;

/** What the user typed unseen, kept in memory to be blanked out should a program print it. */
export class Secrets {
  private readonly known = new Set<string>();
  /** What the unfinished line may come to. */
  private typing: readonly string[] = [];

  /** `shared` holds those of all processes with the same owner. */
  constructor(private readonly shared?: Secrets) {}

  add(texts: readonly string[]): void {
    for (const text of texts) {
      this.known.delete(text);
      this.known.add(text);
    }
    for (const oldest of [...this.known].slice(0, -MAX_SECRETS)) this.known.delete(oldest);
    this.shared?.add(texts.filter(({ length }) => length >= MIN_SHARED_SECRET));
  }

  setTyping(texts: readonly string[]): void {
    this.typing = texts;
  }

  get all(): string[] {
    return [...this.known, ...this.typing, ...(this.shared?.known ?? [])];
  }

  /** Keeps the length, so that a screen keeps its layout. Secrets may overlap. */
  hide(text: string): string {
    let hidden: string[] | undefined;
    for (const secret of this.all) {
      for (let at = text.indexOf(secret); at >= 0; at = text.indexOf(secret, at + 1)) {
        hidden ??= text.split("");
        hidden.fill("*", at, at + secret.length);
      }
    }
    return hidden?.join("") ?? text;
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

/** Hides secrets in output that comes in pieces, by keeping back an end that may be the start of one. */
export class SecretFilter {
  private kept = "";
  /** `kept`, with what is known to be secret blanked out. */
  private keptHidden = "";

  constructor(private readonly secrets: Secrets) {}

  /** What is kept back and then `text`, as they may be shown for now. */
  preview(text: string): string {
    const hidden = this.secrets.hide(this.kept + text);
    const blank = (char: string, at: number): string => (hidden[at] === "*" ? "*" : char);
    return this.keptHidden.replace(/[^*]/g, blank) + hidden.slice(this.kept.length);
  }

  push(piece: string): string {
    const secrets = this.secrets.all;
    if (secrets.length === 0) return this.end() + piece;
    // Colours, as from grep, must not break a secret up. They are dropped only where one shows or may begin.
    const plain = piece.replace(COLOURS, "");
    const text = this.kept + plain;
    const hidden = this.preview(plain);
    const from = Math.min(...secrets.map((secret) => startOfUnfinished(text, secret)));
    const untouched = !this.kept && from === text.length && hidden === text;
    this.kept = text.slice(from);
    this.keptHidden = hidden.slice(from);
    return untouched ? piece : hidden.slice(0, from);
  }

  end(): string {
    const rest = this.keptHidden;
    this.kept = this.keptHidden = "";
    return rest;
  }
}

/** Where `text` ends in a start of `secret`, or its length. */
function startOfUnfinished(text: string, secret: string): number {
  const first = secret.charAt(0);
  let at = text.indexOf(first, Math.max(0, text.length - secret.length + 1));
  while (at >= 0 && !secret.startsWith(text.slice(at))) at = text.indexOf(first, at + 1);
  return at < 0 ? text.length : at;
}
