import { following } from "../chat.ts";

/** Zoom makes positions fractional, and a hand stops a little short. */
const END_SLACK_PX = 12;
const NEAR_TOP_PX = 400;

/** Keeps `scroller` at its end while the user is there, and leaves it alone once they move up. */
export function followEnd(scroller: HTMLElement, onNearTop: () => void): () => void {
  let lastTop = scroller.scrollTop;
  const gap = (): number => scroller.scrollHeight - scroller.clientHeight - scroller.scrollTop;
  const noteMove = (): void => {
    const { scrollTop } = scroller;
    if (scrollTop < lastTop && gap() > 1) following.value = false;
    else if (scrollTop !== lastTop && gap() <= END_SLACK_PX) following.value = true;
    if (scrollTop < Math.min(lastTop, NEAR_TOP_PX) && !following.value) onNearTop();
    lastTop = scrollTop;
  };
  const toEnd = (): void => {
    scroller.scrollTop = scroller.scrollHeight;
    lastTop = scroller.scrollTop;
  };
  const resizes = new ResizeObserver(() => {
    if (following.value) toEnd();
    else if (gap() <= 1) following.value = true;
  });
  resizes.observe(scroller);
  for (const content of scroller.children) resizes.observe(content);
  scroller.addEventListener("scroll", noteMove, { passive: true });
  const unsubscribe = following.subscribe((on) => on && toEnd());
  return () => {
    resizes.disconnect();
    scroller.removeEventListener("scroll", noteMove);
    unsubscribe();
  };
}
