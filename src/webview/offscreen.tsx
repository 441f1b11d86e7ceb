import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";

/** Far enough that scrolling never shows a stand-in. */
const MARGIN_PX = 2_500;

type Watch = (element: Element, onChange: (entry: IntersectionObserverEntry) => void) => () => void;
export const Viewport = createContext<Watch | undefined>(undefined);

export function watchWithin(root: Element): Watch {
  const listeners = new Map<Element, (entry: IntersectionObserverEntry) => void>();
  const observer = new IntersectionObserver(
    (entries) => {
      for (const entry of entries) listeners.get(entry.target)?.(entry);
    },
    { root, rootMargin: `${MARGIN_PX}px 0px` },
  );
  return (element, onChange) => {
    listeners.set(element, onChange);
    observer.observe(element);
    return () => {
      listeners.delete(element);
      observer.unobserve(element);
    };
  };
}

function isInUse(element: Element): boolean {
  const selection = getSelection();
  return (
    element.contains(document.activeElement) || (selection?.type === "Range" && selection.containsNode(element, true))
  );
}

interface Props {
  class: string;
  /** Stands in for the children, so that Find and screen readers still have their words. */
  text: string;
  /** It is still growing, so no height would stay right. */
  growing?: boolean;
  /** A function, because rendered children would keep their elements alive while they are put away. */
  children(): ComponentChildren;
}

/** Far from the viewport its children give way to one text node of their height, so that the DOM levels off. */
export function Offscreen({ class: classes, text, growing, children }: Props): VNode {
  const watch = useContext(Viewport);
  const element = useRef<HTMLDivElement>(null);
  const [height, setHeight] = useState(0);
  useEffect(() => {
    if (growing || !element.current) return setHeight(0);
    return watch?.(element.current, ({ isIntersecting, target, rootBounds }) => {
      const hidden = !rootBounds?.width;
      if (!hidden) setHeight(isIntersecting || isInUse(target) ? 0 : target.getBoundingClientRect().height);
    });
  }, [watch, growing]);
  return (
    <div
      ref={element}
      class={height ? `${classes} offscreen` : classes}
      style={{ height: height ? `${height}px` : "" }}
    >
      {height ? text : children()}
    </div>
  );
}
