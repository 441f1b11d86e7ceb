// A page as text for a model: no scripts or markup, with headings, lists and links kept. One pass, whatever the input.

const UNSEEN = new Set(["script", "style", "noscript", "template", "svg", "title"]);
const BLOCK = /^(?:p|div|section|article|header|footer|main|nav|table|ul|ol|dl|blockquote|pre|form|hr|h[1-6])$/;
const LINE = /^(?:br|tr|dt|dd)$/;
const ENTITIES = new Map(
  Object.entries({
    ...{ amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: " ", copy: "©", hellip: "…", middot: "·" },
    ...{ mdash: "—", ndash: "–", lsquo: "‘", rsquo: "’", ldquo: "“", rdquo: "”" },
  }),
);

function decode(text: string): string {
  return text.replace(/&(?:#(\d{1,7})|#x([\da-f]{1,6})|(\w{2,8}));/gi, (whole, decimal, hex, name) => {
    if (name) return ENTITIES.get(name) ?? whole;
    const point = decimal ? Number(decimal) : Number.parseInt(hex, 16);
    return point <= 0x10ffff ? String.fromCodePoint(point) : whole;
  });
}

const squeeze = (text: string): string => text.replace(/\s+/g, " ");

function linkOf(tag: string, base: string): string | undefined {
  const href = decode(/\shref=["']?([^"'\s>]+)/i.exec(tag)?.[1] ?? "#");
  if (href.startsWith("#") || !URL.canParse(href, base)) return undefined;
  const url = new URL(href, base);
  return /^https?:$/.test(url.protocol) ? url.href : undefined;
}

export function htmlToText(html: string, base: string): { title: string; content: string } {
  const markup = /<!--|<(\/?)([a-z!?][\w-]*)/gi;
  const parts: string[] = [];
  let title = "";
  let link: string | undefined;
  let preformatted = false;
  let at = 0;
  /** Moves past the next `end`, and returns what came before it. */
  function skipPast(end: RegExp): string {
    end.lastIndex = at;
    const found = end.exec(html);
    const skipped = html.slice(at, found?.index);
    at = found ? end.lastIndex : html.length;
    return skipped;
  }
  function addText(text: string): void {
    const atBreak = /\s/.test(parts.at(-1)?.at(-1) ?? " ");
    const shown = preformatted ? text : atBreak ? squeeze(text).trimStart() : squeeze(text);
    if (shown) parts.push(decode(shown));
  }

  while (at < html.length) {
    markup.lastIndex = at;
    const found = markup.exec(html);
    addText(html.slice(at, found?.index));
    if (!found) break;
    at = markup.lastIndex;
    const name = found[2]?.toLowerCase();
    const tag = skipPast(name ? />/g : /-->/g);
    const opens = found[1] === "";
    if (!name) continue;
    if (UNSEEN.has(name) && opens && !tag.endsWith("/")) {
      const inside = skipPast(new RegExp(`</${name}`, "gi"));
      skipPast(/>/g);
      if (name === "title") title ||= decode(squeeze(inside)).trim();
    } else if (name === "a") {
      if (link) parts.push(`](${link})`);
      link = opens ? linkOf(tag, base) : undefined;
      if (link) parts.push("[");
    } else if (BLOCK.test(name)) {
      if (name === "pre") preformatted = opens;
      parts.push(opens && /^h\d$/.test(name) ? `\n\n${"#".repeat(Number(name[1]))} ` : "\n\n");
    } else if (opens && name === "li") parts.push("\n- ");
    else if (opens && LINE.test(name)) parts.push("\n");
    else if (name === "td" || name === "th") addText(" ");
  }
  const lines = parts.join("").split("\n");
  const content = lines.map((line) => line.trimEnd()).join("\n");
  return { title, content: content.replace(/\n{3,}/g, "\n\n").trim() };
}
