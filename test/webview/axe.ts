import axe from "axe-core";

/** What axe finds serious or critical in a page or frame, one line each. */
export async function seriousFindings(frame, rules = {}): Promise<string[]> {
  await frame.evaluate(axe.source);
  const { violations } = await frame.evaluate((rules) => window.axe.run({ rules, preload: false }), rules);
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map(({ target, failureSummary }) => `${id} at ${target}: ${failureSummary}`));
}
