/** A shorter answer, such as a hidden `y`, would blank out ordinary text. */
export const MIN_SECRET = 3;
/** In the output of other commands, shorter ones turn up by chance. */
export const MIN_SHARED_SECRET = 6;
export const MAX_SECRETS = 1_000;

const COLOURS = /\x1b\[[\d;:]*[mK]/g;

export interface Secret {
  text: string;
  /** It was typed with cursor keys, and editors disagree on where each character lands. */
  anyOrder?: boolean;
}

/** What the user typed unseen, kept in memory to be blanked out should a program print it. */
export class Secrets {
  private readonly known = new Map<string, Secret>();
  /** What the unfinished line may come to. */
  private typing: readonly Secret[] = [];

  /** `shared` holds those of all processes with the same owner. */
  constructor(private readonly shared?: Secrets) {}

  add(secrets: readonly Secret[]): void {
    for (const { text, anyOrder = this.known.get(text)?.anyOrder } of secrets) {
      this.known.delete(text);
      this.known.set(text, { text, anyOrder });
    }
    for (const oldest of [...this.known.keys()].slice(0, -MAX_SECRETS)) this.known.delete(oldest);
    this.shared?.add(secrets.filter(({ text }) => text.length >= MIN_SHARED_SECRET));
  }

  setTyping(secrets: readonly Secret[]): void {
    this.typing = secrets;
  }

  get all(): Secret[] {
    return [...this.known.values(), ...this.typing, ...(this.shared?.known.values() ?? [])];
  }

  /** Keeps the length, so that a screen keeps its layout. Secrets may overlap. */
  hide(text: string): string {
    let hidden: string[] | undefined;
    for (const secret of this.all) {
      for (const at of placesOf(secret, text)) {
        hidden ??= text.split("");
        hidden.fill("*", at, at + secret.text.length);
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

const sorted = (text: string): string => text.split("").sort().join("");

function* placesOf({ text: secret, anyOrder }: Secret, text: string): Generator<number> {
  if (!anyOrder) {
    for (let at = text.indexOf(secret); at >= 0; at = text.indexOf(secret, at + 1)) yield at;
    return;
  }
  const [characters, wanted] = [new Set(secret.split("")), sorted(secret)];
  for (let end = 1, run = 0; end <= text.length; end++) {
    run = characters.has(text.charAt(end - 1)) ? run + 1 : 0;
    if (run >= secret.length && sorted(text.slice(end - secret.length, end)) === wanted) yield end - secret.length;
  }
}

/** Where `text` ends in what may be the start of a secret, or its length. */
function startOfUnfinished(text: string, { text: secret, anyOrder }: Secret): number {
  const mayBegin = (rest: string): boolean =>
    anyOrder ? rest.split("").every((character) => secret.includes(character)) : secret.startsWith(rest);
  let at = Math.max(0, text.length - secret.length + 1);
  while (!mayBegin(text.slice(at))) at++;
  return at;
}
