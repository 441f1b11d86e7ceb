import { messageOf } from "../base/errors.ts";

/** One line of the Doctor's report. When not `ok`, `detail` names the fix. */
export interface Check {
  check: string;
  ok: boolean;
  detail: string;
}

/** The checks of all areas, in their order. One that fails is a line under its name. */
export async function runChecks(areas: Record<string, { doctor(): Promise<Check[]> }>): Promise<Check[]> {
  const running = Object.entries(areas).map(([check, area]) =>
    area.doctor().catch((error) => [{ check, ok: false, detail: messageOf(error) }]),
  );
  return (await Promise.all(running)).flat();
}
