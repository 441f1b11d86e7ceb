import { head, tail } from "./text.ts";

const cutMark = (count: number): string => `\n[${count} characters cut]\n`;

/** Keeps the start and the end of a text of any length, and counts what lies between. */
export class HeadTail {
  private start = "";
  private startFull = false;
  private pieces: string[] = [];
  private piecesLength = 0;
  private dropped = 0;

  constructor(
    private readonly headSize: number,
    private readonly tailSize: number,
  ) {}

  push(text: string): void {
    let rest = text;
    if (!this.startFull) {
      const taken = head(text, this.headSize - this.start.length);
      this.start += taken;
      if (taken.length === text.length) return;
      this.startFull = true;
      rest = text.slice(taken.length);
    }
    this.pieces.push(rest);
    this.piecesLength += rest.length;
    if (this.piecesLength < 2 * this.tailSize) return;
    let first = this.pieces.length;
    let kept = 0;
    while (kept < this.tailSize) kept += (this.pieces[--first] as string).length;
    this.dropped += this.piecesLength - kept;
    this.pieces = this.pieces.slice(first);
    this.piecesLength = kept;
  }

  clone(): HeadTail {
    return Object.assign(new HeadTail(this.headSize, this.tailSize), this, { pieces: [...this.pieces] });
  }

  toString(): string {
    const end = tail(this.pieces.join(""), this.tailSize);
    const cut = this.dropped + this.piecesLength - end.length;
    return cut > 0 ? this.start + cutMark(cut) + end : this.start + end;
  }
}
