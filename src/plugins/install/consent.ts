// What the user is asked before a plugin gets its permissions.
import { OutriggerError } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { describePermissions, type Permission } from "../protocol/permissions.ts";

export interface ConsentRequest {
  id: string;
  version: string;
  source: string;
  permissions: readonly Permission[];
  linked: boolean;
  /** It is a repository's own. */
  inWorkspace: boolean;
  /** The installed plugin of the same id. */
  replaces?: { version: string; source: string; granted: readonly Permission[] };
  /** A removed plugin of this id has left data. */
  inheritsData: boolean;
}

export type Consent = (request: ConsentRequest) => Promise<boolean>;

export interface ConsentText {
  action: "Install" | "Link" | "Update" | "Replace";
  title: string;
  paragraphs: string[];
}

export function permissionList(wanted: readonly Permission[], before?: readonly Permission[]): string {
  return describePermissions(wanted, before)
    .map(({ text, dangerous, added }) => `${dangerous ? "⚠" : "•"} ${added ? "NEW: " : ""}${text}`)
    .join("\n");
}

export function consentText(request: ConsentRequest): ConsentText {
  const { id, version, source, permissions, linked, replaces } = request;
  const foreign = replaces !== undefined && replaces.source !== source;
  const action = foreign ? "Replace" : replaces ? "Update" : linked ? "Link" : "Install";
  const paragraphs = [
    `Version ${version}, from ${oneLine(source, 300)}`,
    request.inWorkspace && "It comes with this repository, and runs only here.",
    linked && "It runs from that folder. Whoever can change the files there, the agent too, gets these permissions.",
    foreign && `It takes the place and the data of version ${replaces.version} from ${oneLine(replaces.source, 300)}`,
    request.inheritsData && "It gets the data that a removed plugin of this name has left.",
    `It will be able to (⚠ marks what is dangerous):\n${permissionList(permissions, replaces?.granted)}`,
  ];
  return { action, title: `${action} the plugin ${id}?`, paragraphs: paragraphs.filter((text) => text !== false) };
}

/** For a caller that may show no dialog and has not accepted beforehand. */
export const refuseToAsk: Consent = async ({ id, permissions, replaces }) => {
  const added = permissions.filter((name) => replaces && !replaces.granted.includes(name));
  const wants =
    added.length > 0 ? `more permissions: ${added.join(", ")}` : permissions.join(", ") || "hooks and tools";
  const fix = "Pass {grant: true}, or use the Plugins view.";
  throw new OutriggerError("needs-consent", `${id} needs your consent: it asks for ${wants}. ${fix}`);
};
