import type { ShellRules } from "../protocol/settings.ts";

export interface CommandVerdict {
  /** `allow`: every part matches an allow rule. `default`: no rule decides, so the access mode does. */
  decision: "allow" | "ask" | "deny" | "default";
  /** For `ask` and `deny`: a sentence that names the rule. */
  reason?: string;
  /** The one readable rule that would allow this command, if there is one. */
  rule?: string;
  /** The command shows that it writes files, as `rm` or a redirection does. */
  writes: boolean;
}

export function judgeCommand(_command: string, _rules: ShellRules): CommandVerdict {
  return { decision: "default", writes: false };
}
