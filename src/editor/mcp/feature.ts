import * as vscode from "vscode";
import * as z from "zod";
import type { App } from "../../app/app.ts";
import { lazy } from "../../base/async.ts";
import { oneLine } from "../../base/text.ts";
import { validate } from "../../protocol/validate.ts";
import type { McpStatus } from "../../tools/mcp/servers.ts";
import type { Feature } from "../feature.ts";
import { plainLabel } from "../notify.ts";

type Row = McpStatus | { label: string; detail: string };

const LOOKS: Record<McpStatus["status"], [label: string, icon: string, color?: string]> = {
  idle: ["starts with the next prompt", "circle-outline"],
  starting: ["starting", "loading~spin"],
  running: ["running", "pass", "testing.iconPassed"],
  failed: ["failed", "error", "errorForeground"],
  disabled: ["disabled", "circle-slash"],
};

/** A name, or the row whose button was clicked. */
const serverArgument = z.union([z.string(), z.object({ name: z.string() }).transform(({ name }) => name)]).optional();

function treeItem(row: Row): vscode.TreeItem {
  if ("label" in row) return { label: row.label, description: oneLine(row.detail, 200), tooltip: row.detail };
  const [label, icon, color] = LOOKS[row.status];
  const { Collapsed, None } = vscode.TreeItemCollapsibleState;
  return {
    id: row.name,
    label: row.name,
    description: row.error ?? (row.status === "running" ? `${row.tools.length} tools` : label),
    tooltip: row.error ?? `${row.name}: ${label}. MCP servers run outside the sandbox.`,
    iconPath: new vscode.ThemeIcon(icon, color ? new vscode.ThemeColor(color) : undefined),
    contextValue: "server",
    collapsibleState: row.tools.length > 0 ? Collapsed : None,
  };
}

export function mcpFeature({ mcp, ports }: App, context: vscode.ExtensionContext): Feature {
  const changed = new vscode.EventEmitter<undefined>();
  const output = lazy(() => {
    const channel = vscode.window.createOutputChannel("Outrigger MCP");
    context.subscriptions.push(channel);
    return channel;
  });
  let shown = false;
  const refresh = (): void => {
    const any = Object.keys(ports.settings.get("mcpServers") ?? {}).length > 0;
    if (any !== shown) void vscode.commands.executeCommand("setContext", "outrigger.hasMcpServers", any);
    shown = any;
    changed.fire(undefined);
  };
  context.subscriptions.push(changed, mcp.onDidChange(refresh));
  refresh();

  const configure = async (): Promise<void> =>
    void (await vscode.commands.executeCommand("workbench.action.openSettings", "outrigger.mcpServers"));

  async function choose(given: unknown): Promise<string | undefined> {
    const name = validate(serverArgument, given, "Expected the name of an MCP server");
    if (name !== undefined) return name;
    const items = mcp.list().map((server) => ({ label: plainLabel(server.name), description: server.status, server }));
    if (items.length === 0) return void (await configure());
    return (await vscode.window.showQuickPick(items, { title: "MCP Servers" }))?.server.name;
  }

  const tree: vscode.TreeDataProvider<Row> = {
    onDidChangeTreeData: changed.event,
    getTreeItem: treeItem,
    getChildren(row) {
      if (!row) return mcp.list();
      if ("label" in row) return [];
      return row.tools.map(({ name, description }) => ({
        label: name.replace(`mcp__${row.name}__`, ""),
        detail: description,
      }));
    },
  };
  return {
    trees: { "outrigger.mcp": tree },
    commands: {
      "outrigger.mcp.list": () => mcp.list(),
      "outrigger.mcp.configure": configure,
      async "outrigger.mcp.restart"(given) {
        const name = await choose(given);
        return name === undefined ? undefined : mcp.restart(name);
      },
      async "outrigger.mcp.showOutput"(given) {
        const name = await choose(given);
        if (name === undefined) return;
        output().replace(mcp.log(name) || `${name} has written nothing.`);
        output().show(true);
      },
    },
  };
}
