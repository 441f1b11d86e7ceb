interface PermissionText {
  /** Completes "It can …". */
  can: string;
  dangerous?: true;
}

/** The names that a manifest lists in `wellspring.sandbox.hostApi`. */
const HOST_API = {
  logger: { can: "write to its log" },
  fs: { can: "keep files in its own data folder, and use those of plugins that it is connected to by deps" },
  event: { can: "exchange events with other plugins" },
  getHost: { can: "see your operating system, the workspace's path and the list of plugins" },
  shutdown: { can: "stop all plugins" },
  agent: { can: "start chats of its own, which use your model and have the agent's access", dangerous: true },
  capabilities: { can: "run commands while the agent calls its tools, and search and fetch the web", dangerous: true },
  http: { can: "run web servers that any program on this machine can reach", dangerous: true },
  exec: { can: "run commands, in the sandbox and under the rules of the agent's commands", dangerous: true },
  pty: { can: "run terminals, in the sandbox and under the rules of the agent's commands", dangerous: true },
  models: { can: "add providers, replace keys and choose the model that gets your conversations", dangerous: true },
  network: { can: "see the proxy setting, and ask you to change it", dangerous: true },
  plugins: { can: "disable and remove plugins, and ask you to install or enable one", dangerous: true },
  workspaces: { can: "keep a list of project folders, shared with other plugins" },
  fileRoots: { can: "read and change files in the workspace, and in other folders if you agree", dangerous: true },
  migrate: { can: "ask you to take over the data of a removed plugin" },
} satisfies Record<string, PermissionText>;

export const PERMISSIONS = {
  ...HOST_API,
  "workspace:read": { can: "read every file in the workspace" },
  "workspace:write": { can: "change files in the workspace", dangerous: true },
  sockets: { can: "connect to the internet, your network and servers on this machine", dangerous: true },
} satisfies Record<string, PermissionText>;

export type Permission = keyof typeof PERMISSIONS;
export const HOST_API_PERMISSIONS = Object.keys(HOST_API) as (keyof typeof HOST_API)[];
export const DEFAULT_PERMISSIONS = ["logger", "fs", "event", "getHost", "shutdown", "agent"] as const;

/** Where a manifest asks for a permission. */
export function howToDeclare(permission: Permission): string {
  if (permission === "sockets") return "true in wellspring.sandbox.network";
  const [, access] = permission.split(":");
  return access
    ? `"\${workspace}" in wellspring.sandbox.fs.${access}`
    : `"${permission}" in wellspring.sandbox.hostApi`;
}

/** Wellspring's format has no permission for these, so every plugin has them. */
const ALWAYS: PermissionText = {
  can: "see your conversations with the agent through hooks, add to its instructions and give it tools",
  dangerous: true,
};

export interface PermissionLine {
  text: string;
  dangerous: boolean;
  /** Not in the grant that this one replaces. */
  added: boolean;
}

/** A grant in plain words, the dangerous parts first. */
export function describePermissions(wanted: readonly Permission[], before?: readonly Permission[]): PermissionLine[] {
  const line = ({ can, dangerous }: PermissionText, added: boolean): PermissionLine => ({
    text: can.charAt(0).toUpperCase() + can.slice(1),
    dangerous: dangerous === true,
    added,
  });
  const lines = wanted.map((name) => line(PERMISSIONS[name], before !== undefined && !before.includes(name)));
  return [line(ALWAYS, false), ...lines].sort((a, b) => Number(b.dangerous) - Number(a.dangerous));
}
