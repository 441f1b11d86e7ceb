// Tokens become elements, and every string in them stays a text node.
import type { MarkedToken, Token, Tokens } from "marked";
import { Component, type ComponentChild, type ComponentChildren, h, type VNode } from "preact";
import { useMemo } from "preact/hooks";
import { Icon, Link } from "../controls.tsx";
import { perform } from "../host.ts";
import { Offscreen } from "../offscreen.tsx";
import { CodeBlock } from "./code-block.tsx";
import { type FileReference, fileAt, fileIn, filesInProse } from "./file-references.ts";
import { type Chunk, GrowingLexer } from "./lexer.ts";

/** Deeper than anyone nests on purpose. Below it the source is shown. */
const MAX_DEPTH = 24;
const ITEMS_PER_CHUNK = 50;
const ENTITIES: Record<string, string> = {
  "&amp;": "&",
  "&lt;": "<",
  "&gt;": ">",
  "&quot;": '"',
  "&apos;": "'",
  "&nbsp;": "\u00a0",
  "&ndash;": "–",
  "&mdash;": "—",
  "&hellip;": "…",
  "&rarr;": "→",
  "&times;": "×",
  "&copy;": "©",
};

interface Place {
  depth: number;
  inLink?: boolean;
  inCell?: boolean;
}

export function FileLink({ file, children }: { file: FileReference; children: ComponentChildren }): VNode {
  const target = file.line ? `${file.path}:${file.line}` : file.path;
  return (
    <Link target={target} open={() => perform("openFile", file)}>
      {children}
    </Link>
  );
}

function renderLink(url: string, label: ComponentChild): ComponentChild {
  if (/^(?:https?:\/\/|mailto:)/i.test(url)) {
    return (
      <Link target={url} open={() => perform("openLink", { url })}>
        {label}
      </Link>
    );
  }
  const file = fileAt(url);
  return file ? <FileLink file={file}>{label}</FileLink> : label;
}

function renderText(source: string, { inLink, inCell }: Place): ComponentChild {
  // A table has no other way to break a line.
  const lines = inCell ? source.replace(/<br ?\/?>/gi, "\n") : source;
  const text = lines.replace(/&[a-z]{2,6};/g, (entity) => ENTITIES[entity] ?? entity);
  if (inLink || !text.includes(":")) return text;
  return filesInProse(text).map(({ text, file }) => (file ? <FileLink file={file}>{text}</FileLink> : text));
}

function renderTable({ header, rows }: Tokens.Table, place: Place): VNode {
  const cell = ({ header, align, tokens }: Tokens.TableCell): ComponentChild =>
    h(header ? "th" : "td", { class: align ?? undefined }, renderAll(tokens, { ...place, inCell: true }));
  return (
    <div class="table" tabIndex={0}>
      <table>
        <thead>
          <tr>{header.map(cell)}</tr>
        </thead>
        <tbody>{rows.map((row) => h("tr", null, row.map(cell)))}</tbody>
      </table>
    </div>
  );
}

function renderItems(list: Tokens.List, from: number, place: Place): VNode {
  const items = list.items.slice(from, from + ITEMS_PER_CHUNK).map((item) => render(item, place));
  return list.ordered ? <ol start={Number(list.start) + from}>{items}</ol> : <ul>{items}</ul>;
}

/** A list is one block however long it is, so a long one is put away offscreen in pieces. */
function renderList(list: Tokens.List, place: Place): ComponentChild {
  const { items } = list;
  if (items.length <= ITEMS_PER_CHUNK) return renderItems(list, 0, place);
  return Array.from({ length: Math.ceil(items.length / ITEMS_PER_CHUNK) }, (_, index) => {
    const [from, to] = [index * ITEMS_PER_CHUNK, (index + 1) * ITEMS_PER_CHUNK];
    const source = items.slice(from, to).map(({ raw }) => raw);
    return (
      <Offscreen key={from} class="chunk items" text={source.join("")} growing={to >= items.length}>
        {() => renderItems(list, from, place)}
      </Offscreen>
    );
  });
}

function render(token: MarkedToken, place: Place): ComponentChild {
  if (place.depth > MAX_DEPTH) return token.raw;
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p>{renderAll(token.tokens, place)}</p>;
    case "heading":
      return h(`h${token.depth}`, null, renderAll(token.tokens, place));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, renderAll(token.tokens, place));
    case "hr":
    case "br":
      return h(token.type, null);
    case "list":
      return renderList(token, place);
    case "list_item":
      return <li class={token.task ? "task" : undefined}>{renderAll(token.tokens, place)}</li>;
    case "checkbox":
      return token.checked ? <Icon name="pass" label="Done" /> : <Icon name="circle-large" label="To do" />;
    case "table":
      return renderTable(token, place);
    case "code":
      return <CodeBlock code={token.text} info={token.lang} />;
    case "codespan": {
      const file = place.inLink ? undefined : fileIn(token.text);
      const code = <code>{token.text}</code>;
      return file ? <FileLink file={file}>{code}</FileLink> : code;
    }
    case "link":
      return renderLink(token.href, token.autolink ? token.text : renderAll(token.tokens, { ...place, inLink: true }));
    case "image": {
      // Loading it would tell its host whatever the model put in the address.
      const label = [<Icon key="icon" name="file-media" />, token.text || "Image"];
      return place.inLink ? label : renderLink(token.href, label);
    }
    case "text":
      return token.tokens ? renderAll(token.tokens, place) : renderText(token.text, place);
    default:
      return token.text;
  }
}

function renderAll(tokens: Token[], place: Place): ComponentChild[] {
  const inner = { ...place, depth: place.depth + 1 };
  return tokens.map((token) => render(token as MarkedToken, inner));
}

/** Not `useMemo`: a remembered element would keep all that it first rendered alive. */
class Part extends Component<{ chunk: Chunk; growing: boolean }> {
  override shouldComponentUpdate({ chunk, growing }: Part["props"]): boolean {
    return chunk !== this.props.chunk || growing !== this.props.growing;
  }

  render({ chunk, growing }: Part["props"]): VNode {
    return (
      <Offscreen class="chunk" text={chunk.text} growing={growing}>
        {() => renderAll(chunk.tokens, { depth: 0 })}
      </Offscreen>
    );
  }
}

export function Markdown({ text, streaming = false }: { text: string; streaming?: boolean }): VNode {
  const lexer = useMemo(() => new GrowingLexer(), []);
  const chunks = useMemo(() => lexer.read(text), [lexer, text]);
  return (
    <div class="markdown">
      {chunks.map((chunk, index) => (
        <Part key={index} chunk={chunk} growing={streaming && index === chunks.length - 1} />
      ))}
    </div>
  );
}
