/** One line of the Doctor's report. When not `ok`, `detail` names the fix. */
export interface Check {
  check: string;
  ok: boolean;
  detail: string;
}
