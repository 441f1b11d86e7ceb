// Loaded with the first code block, so that an empty chat does not wait for the grammars.
import hljs from "highlight.js/lib/common";
import dockerfile from "highlight.js/lib/languages/dockerfile";
import powershell from "highlight.js/lib/languages/powershell";

export type Span = string | { scope?: string; children: Span[] };

hljs.registerLanguage("dockerfile", dockerfile);
hljs.registerLanguage("powershell", powershell);
hljs.registerAliases(["vue", "svelte"], { languageName: "xml" });

/** The library's own tree of scopes. Its HTML is never used. */
export function highlight(code: string, language: string): Span[] {
  if (!hljs.getLanguage(language)) return [code];
  const { _emitter: tree, errorRaised } = hljs.highlight(code, { language, ignoreIllegals: true });
  return errorRaised ? [code] : (tree as unknown as { rootNode: { children: Span[] } }).rootNode.children;
}
