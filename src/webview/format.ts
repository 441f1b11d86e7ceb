const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const tokens = (count: number): string => compact.format(count).replace("K", "k");
export const percent = (part: number, whole: number): string => `${Math.floor((100 * part) / (whole || 1))}%`;
export const dollars = (cost: number): string => `$${cost.toFixed(cost > 0 && cost < 0.1 ? 3 : 2)}`;
export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const fileName = (path: string): string => path.split(/[\\/]/).findLast(Boolean) ?? path;
