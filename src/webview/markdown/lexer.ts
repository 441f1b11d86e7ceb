import { getDefaults, Lexer, type MarkedToken, Tokenizer } from "marked";

/** Finished blocks are grouped up to about this size. A group is what is rendered once and put away offscreen. */
const CHUNK_CHARS = 2_000;
/** Emphasis takes quadratic time on a bad day, and no one writes a paragraph this long. It is shown as typed. */
const MAX_INLINE_CHARS = 20_000;

export interface Chunk {
  text: string;
  tokens: MarkedToken[];
}

/** Markup is not Markdown here: a tag is read as the text that it is. */
class WithoutHtml extends Tokenizer {
  override html(): undefined {}
  override tag(): undefined {}
}

class BoundedLexer extends Lexer {
  override inlineTokens(...[text, tokens = []]: Parameters<Lexer["inlineTokens"]>): ReturnType<Lexer["inlineTokens"]> {
    if (text.length <= MAX_INLINE_CHARS) return super.inlineTokens(text, tokens);
    tokens.push({ type: "text", raw: text, text });
    return tokens;
  }
}

export function lex(text: string): { tokens: MarkedToken[]; definesLinks: boolean } {
  try {
    const tokens = new BoundedLexer({ ...getDefaults(), tokenizer: new WithoutHtml() }).lex(text);
    return { tokens: [...tokens] as MarkedToken[], definesLinks: Object.keys(tokens.links).length > 0 };
  } catch {
    // Thousands of nested quotes overflow the stack.
    return { tokens: [{ type: "code", raw: text, text }], definesLinks: false };
  }
}

/** Splits where nothing that follows can change what came before: at a blank line, then a whole line of a new block. */
function splitAtBlocks(text: string, tokens: MarkedToken[]): Chunk[] {
  const chunks: Chunk[] = [];
  const lastLineEnd = text.lastIndexOf("\n");
  let [start, first, offset] = [0, 0, 0];
  for (const [index, { type, raw }] of tokens.entries()) {
    if (!text.startsWith(raw, offset)) break;
    if (type !== "space" && offset >= 2 && offset < lastLineEnd && text.startsWith("\n\n", offset - 2)) {
      chunks.push({ text: text.slice(start, offset), tokens: tokens.slice(first, index) });
      [start, first] = [offset, index];
    }
    offset += raw.length;
  }
  return [...chunks, { text: text.slice(start), tokens: tokens.slice(first) }];
}

/** Lexes a text that grows, reading only its unfinished tail again. */
export class GrowingLexer {
  private settled: Chunk[] = [];
  private settledText = "";

  /** Chunks that have not changed are the same objects as last time. */
  read(source: string): Chunk[] {
    const text = source.replace(/\r\n?/g, "\n");
    if (!text.startsWith(this.settledText)) this.forget();
    // A slice would keep this whole version of the text alive for as long as any token cut from it.
    const rest = structuredClone(text.slice(this.settledText.length));
    const { tokens, definesLinks } = lex(rest);
    if (definesLinks) {
      // A definition reaches back to the links before it.
      this.forget();
      return splitAtBlocks(text, rest === text ? tokens : lex(text).tokens).reduce(extended, []);
    }
    const blocks = splitAtBlocks(rest, tokens);
    const tail = blocks.pop() as Chunk;
    this.settled = blocks.reduce(extended, this.settled);
    this.settledText = text.slice(0, text.length - tail.text.length);
    return extended(this.settled, tail);
  }

  private forget(): void {
    this.settled = [];
    this.settledText = "";
  }
}

function extended(chunks: Chunk[], block: Chunk): Chunk[] {
  const last = chunks.at(-1);
  if (!last || last.text.length >= CHUNK_CHARS) return [...chunks, block];
  return chunks.with(-1, { text: last.text + block.text, tokens: [...last.tokens, ...block.tokens] });
}
