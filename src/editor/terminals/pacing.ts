// A Pseudoterminal has no flow control. But a terminal answers a status query only once it has drawn all before it.

const QUERY = "\x1b[5n";
const ANSWER = "\x1b[0n";
const QUERIES = /(?:\x1b\[|\x9b)0*5(?:[;:][\d;:]*)?n/g;

/** Tells the answers to our queries from those to the program's, which come in the order of the questions. */
export class Pacing {
  /** For each of our open queries, how many answers for the program come first. */
  private readonly open: number[] = [];
  private sinceOurs = 0;

  /** What to write for `text`, which never ends inside an escape sequence. */
  outgoing(text: string, confirm: boolean): string {
    this.sinceOurs += text.match(QUERIES)?.length ?? 0;
    if (!confirm) return text;
    this.open.push(this.sinceOurs);
    this.sinceOurs = 0;
    return text + QUERY;
  }

  /** Splits what the terminal sent into the program's input and the news that all is drawn. */
  incoming(data: string): { input: string; drawn: boolean } {
    let drawn = false;
    const input = data.replaceAll(ANSWER, () => {
      const [before] = this.open;
      if (before === undefined) this.sinceOurs = Math.max(0, this.sinceOurs - 1);
      else if (before > 0) this.open[0] = before - 1;
      else {
        this.open.shift();
        drawn = this.open.length === 0;
        return "";
      }
      return ANSWER;
    });
    return { input, drawn };
  }
}
