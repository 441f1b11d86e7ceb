import { attempt } from "./errors.ts";

const TOKEN = /\\.|(?<=^|[/{,])\*{2,}\/|\*+|\?|\[[!^]?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|./gs;
const BRACES: Record<string, string> = { "{": "(?:", ",": "|", "}": ")" };
const CLASSES: Record<string, string> = {
  alpha: "a-zA-Z",
  digit: "0-9",
  alnum: "a-zA-Z0-9",
  upper: "A-Z",
  lower: "a-z",
  space: "\\s",
  blank: " \\t",
  xdigit: "0-9a-fA-F",
};

function translate(token: string): string {
  if (token === "?") return "[^/]";
  if (token.startsWith("**") && token.endsWith("/")) return "(?:.*/)?";
  if (token.startsWith("*")) return "[^/]*";
  if (token.length > 2) {
    const set = token.replace(/^\[!/, "[^").replace(/^(\[\^?)\]/, "$1\\]");
    return `(?!/)${set.replace(/\[:(\w+):\]/g, (_, name: string) => CLASSES[name] ?? "")}`;
  }
  return token.slice(-1).replace(/[$()*+.?[\\\]^{|}]/, "\\$&");
}

/** A glob as git reads one, for whole paths with forward slashes. `undefined` when it is malformed. */
export function globToRegExp(glob: string, { braces = false, anyCase = false } = {}): RegExp | undefined {
  let depth = 0;
  const source = glob.replace(TOKEN, (token, at: number) => {
    if (/^\*{2,}$/.test(token) && glob[at - 1] === "/" && /^[,}]?$/.test(glob[at + token.length] ?? "")) return ".+";
    if (!braces || !(token === "{" || (depth > 0 && token in BRACES))) return translate(token);
    depth += token === "{" ? 1 : token === "}" ? -1 : 0;
    return BRACES[token] as string;
  });
  return attempt(() => new RegExp(`^${source}$`, anyCase ? "si" : "s"));
}
