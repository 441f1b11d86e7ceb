import type { ComponentChildren, VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { perform } from "./host.ts";

const COPIED_MS = 1_500;

/** While an input method composes, Enter, Escape and the arrows are its own. Safari says so only by the key code. */
export const isComposing = (event: KeyboardEvent): boolean => event.isComposing || event.keyCode === 229;

export const isSubmit = (event: KeyboardEvent): boolean =>
  event.key === "Enter" && !event.shiftKey && !isComposing(event);

export function Icon({ name, label }: { name: string; label?: string }): VNode {
  const classes = `codicon codicon-${name}${name === "loading" ? " codicon-modifier-spin" : ""}`;
  return label ? (
    <span class={classes} role="img" aria-label={label} title={label} />
  ) : (
    <span class={classes} aria-hidden="true" />
  );
}

interface Pressable {
  onClick(click: MouseEvent): unknown;
  disabled?: boolean;
}

export function IconButton({ icon, label, ...rest }: Pressable & { icon: string; label: string }): VNode {
  return (
    <button type="button" class="icon-button" title={label} aria-label={label} {...rest}>
      <Icon name={icon} />
    </button>
  );
}

interface ButtonProps extends Pressable {
  kind?: "primary" | "secondary" | "quiet";
  icon?: string;
  title?: string;
  children: ComponentChildren;
}

export function Button({ kind = "secondary", icon, children, ...rest }: ButtonProps): VNode {
  return (
    <button type="button" class={`button ${kind}`} {...rest}>
      {icon && <Icon name={icon} />}
      <span class="button-label">{children}</span>
    </button>
  );
}

export function CopyButton({ text, label }: { text: string; label: string }): VNode {
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    const timer = copied ? setTimeout(setCopied, COPIED_MS, false) : undefined;
    return () => clearTimeout(timer);
  }, [copied]);
  const copy = (): void => {
    setCopied(true);
    void perform("copy", { text });
  };
  return <IconButton icon={copied ? "check" : "copy"} label={copied ? "Copied" : label} onClick={copy} />;
}

/** The target is never in `href`, where the browser would look up its host and the editor would follow it. */
export function Link({ target, open, children }: { target: string; open(): unknown; children: ComponentChildren }) {
  const follow = (event: MouseEvent): void => {
    event.preventDefault();
    event.stopPropagation();
    open();
  };
  return (
    // biome-ignore lint/a11y/useValidAnchor: it leads elsewhere, and a button would not wrap like text.
    <a href="#" title={target} onClick={follow}>
      {children}
    </a>
  );
}

/** Text in a box of limited size, which the keyboard can scroll. */
export function Output({ kind = "", children }: { kind?: string; children: ComponentChildren }): VNode {
  return (
    <pre class={`output ${kind}`} tabIndex={0}>
      {children}
    </pre>
  );
}
