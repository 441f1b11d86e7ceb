export function tokens(count: number): string {
  const rounded = Number(count.toPrecision(3));
  return rounded < 1e3 ? `${rounded}` : rounded < 1e6 ? `${rounded / 1e3}k` : `${rounded / 1e6}M`;
}

export const percent = (part: number, whole: number): string => `${Math.floor((100 * part) / (whole || 1))}%`;
export const dollars = (cost: number): string => `$${cost.toFixed(cost > 0 && cost < 0.1 ? 3 : 2)}`;
export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const fileName = (path: string): string => path.split(/[\\/]/).findLast(Boolean) ?? path;
