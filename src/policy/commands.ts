// Decides on a command by the user's rules: deny, then ask, then allow, over every part of it.
import { homedir } from "node:os";
import { resolve } from "node:path";
import { realPath } from "../disk/git-layout.ts";
import { isInside } from "../disk/paths.ts";
import type { ShellRules } from "../protocol/settings.ts";
import { showsWrite } from "./command-files.ts";
import { hazardOf } from "./command-hazards.ts";
import { lossOf } from "./command-losses.ts";
import { type Call, type CommandParts, commandParts } from "./command-parts.ts";
import { type Rule, readRules, resembles, startsWith, suggestRule } from "./command-rules.ts";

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

/** Any other variable may change what an allowed program runs, as PATH and GIT_PAGER do. */
const HARMLESS_VARIABLE =
  /^(CI|DEBUG|NODE_ENV|NO_COLOR|FORCE_COLOR|TERM|COLUMNS|LANG|LC_[A-Z]+|TZ|PORT|HOST|RUST_(LOG|BACKTRACE)|PYTHONUNBUFFERED|[a-z][a-z0-9]*)$/;

/** It moves about or passes text along, so it needs no rule beside a part that has one. */
function isGlue({ words, onlyText }: Call, parts: CommandParts): boolean {
  const [name = "", ...args] = words.map(({ text }) => text);
  if (name === "cd") return true;
  if (name === "export")
    return args.length > 0 && args.every((arg) => parts.variables.includes(arg.split("=")[0] ?? ""));
  if (parts.readsFiles) return false;
  return onlyText === true || (/^(head|tail)$/.test(name) && /^(-[nc] ?[+-]?\d+|-\d+)?$/.test(args.join(" ")));
}

/** The calls that need a rule, once wrappers that add nothing are taken off. */
function substance(calls: readonly Call[]): Call[] {
  return calls.flatMap((call) =>
    call.wraps?.transparent && !call.words[0]?.text.includes("/") ? substance(call.wraps.calls) : [call],
  );
}

function uncovered(calls: readonly Call[], allow: readonly Rule[], parts: CommandParts): Call[] {
  return calls.flatMap((call) => {
    const matching = allow.filter((rule) => startsWith(call, rule));
    const { wraps } = call;
    if (!wraps) return matching.length > 0 || isGlue(call, parts) ? [] : [call];
    // A rule that names the wrapper with its command, such as `sudo apt update`, covers that command.
    const [only, ...others] = wraps.calls;
    const named = matching.some(({ words }) => words.length > wraps.at) && others.length === 0;
    if (named) return uncovered(only?.wraps?.calls ?? [], allow, parts);
    return matching.length > 0 || substance([call])[0] !== call ? uncovered(wraps.calls, allow, parts) : [call];
  });
}

function isAllowed(parts: CommandParts, allow: readonly Rule[]): boolean {
  if (allow.some(({ words }) => words.length === 0)) return true;
  if (parts.unread || parts.evaluates || parts.outputs.length > 0) return false;
  if (!parts.variables.every((name) => HARMLESS_VARIABLE.test(name))) return false;
  const ruled = parts.calls.some((call) => allow.some((rule) => startsWith(call, rule)));
  return ruled && uncovered(parts.outermost, allow, parts).length === 0;
}

function ruleToSave(parts: CommandParts, allow: readonly Rule[]): string | undefined {
  const call = uncovered(parts.outermost, allow, parts)[0] ?? substance(parts.outermost)[0];
  const rule = call && suggestRule(call);
  return rule && isAllowed(parts, [...allow, ...readRules([rule])]) ? rule : undefined;
}

/** An allow rule lifts the question only if it spells the loss out: `git push --force` does, and `git push` does not. */
function unacceptedLoss({ calls }: CommandParts, allow: readonly Rule[]): string | undefined {
  const accepts = (call: Call, rule: Rule): boolean =>
    rule.words.length === 0 ||
    (startsWith(call, rule) && lossOf({ ...call, words: call.words.slice(0, rule.words.length) }) === lossOf(call));
  const call = calls.find((each) => lossOf(each) && !allow.some((rule) => accepts(each, rule)));
  return call && lossOf(call);
}

function decide(parts: CommandParts, rules: ShellRules, cwd: string): Omit<CommandVerdict, "writes"> {
  const wiped = hazardOf(parts, { cwd, home: homedir() });
  if (wiped) return { decision: "deny", reason: `A built-in rule denies this command: it would wipe ${wiped}.` };
  const [allow, ask, deny] = [readRules(rules.allow), readRules(rules.ask), readRules(rules.deny)];
  const find = (list: Rule[], likeness: string): Rule | undefined =>
    list.find((rule) => parts.calls.some((call) => resembles(call, rule) === likeness));
  const [denied, asked] = [find(deny, "yes"), find(ask, "yes")];
  const allowed = isAllowed(parts, allow);
  const forTheRest = (list: Rule[]): boolean => !allowed && list.some(({ words }) => words.length === 0);

  if (denied) return { decision: "deny", reason: `The rule "${denied.text}" denies this command.` };
  if (forTheRest(deny)) return { decision: "deny", reason: 'The rule "*" denies every command that no rule allows.' };
  if (asked) return { decision: "ask", reason: `The rule "${asked.text}" asks before this command.` };
  const loss = unacceptedLoss(parts, allow);
  if (loss) return { decision: "ask", reason: `This command ${loss}. A rewind cannot undo that.` };
  const guards = [...deny, ...ask];
  const possible = find(guards, "maybe");
  if (possible) {
    return {
      decision: "ask",
      reason: `Part of the command is computed, and may fall under the rule "${possible.text}".`,
    };
  }
  if (parts.unread === "size" || (parts.unread && guards.length > 0)) {
    const problem = parts.unread === "size" ? "is too long or too deeply nested" : "is not valid bash, and so is unfit";
    return { decision: "ask", reason: `The command ${problem} to be checked against the rules.` };
  }
  if (allowed) return { decision: "allow" };
  const rule = ruleToSave(parts, allow);
  if (forTheRest(ask))
    return { decision: "ask", reason: 'The rule "*" asks before every command that no rule allows.', rule };
  return { decision: "default", rule };
}

/** `cwd` lets the built-in rules see what a relative path stands for. */
export function judgeCommand(command: string, rules: ShellRules, cwd: string): CommandVerdict {
  const parts = commandParts(command);
  return { ...decide(parts, rules, cwd), writes: showsWrite(parts) };
}

/**
 * Whether every part of a command falls under an `unsandboxed` rule, and else the one rule that would make it so. It has
 * to run in `roots`: in the temp folder an earlier command could have left a repository with hooks that nobody saw.
 */
export function judgeUnsandboxed(
  command: string,
  rules: ShellRules,
  cwd: string,
  roots: readonly string[],
): { allowed: boolean; rule?: string } {
  const [parts, unsandboxed] = [commandParts(command), readRules(rules.unsandboxed)];
  const isInRoots = ({ folder }: Call): boolean => {
    const path = folder !== undefined && !/^~|\$/.test(folder) && realPath(resolve(cwd, folder));
    return Boolean(path && roots.some((root) => isInside(root, path)));
  };
  if (!parts.calls.every(isInRoots)) return { allowed: false };
  const allowed = unsandboxed.length > 0 && isAllowed(parts, unsandboxed);
  return { allowed, rule: allowed ? undefined : ruleToSave(parts, unsandboxed) };
}
