interface RateLimit {
  burst: number;
  perSecond: number;
  /** What the smallest message counts as. */
  minimum: number;
}

/** A token bucket. The function that it returns spends bytes, and says whether there were enough. */
export function allowance({ burst, perSecond, minimum }: RateLimit): (bytes: number) => boolean {
  let left = burst;
  let since = performance.now();
  return (bytes) => {
    const now = performance.now();
    left = Math.min(burst, left + ((now - since) / 1000) * perSecond) - Math.max(bytes, minimum);
    since = now;
    return left >= 0;
  };
}
