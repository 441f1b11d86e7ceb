// The plugins of one window, and what `deps` make of them.
import { OutriggerError } from "../../base/errors.ts";
import type { InstallPort } from "../contract.ts";
import type { PluginDescription } from "../protocol/description.ts";
import { firstLine, type Supervised } from "./supervised.ts";

export const dependencyError = (plugin: Supervised, dep: string, problem: string): Error =>
  new OutriggerError("dependency", `The plugin ${plugin.id} needs ${dep}, which ${problem}`);

export class DependencyGraph {
  readonly byId = new Map<string, Supervised>();

  constructor(private readonly installPort: InstallPort) {}

  require(id: string): Supervised {
    const plugin = this.byId.get(id);
    if (!plugin) throw new OutriggerError("not-found", `No plugin with the id ${id} is installed and enabled.`);
    return plugin;
  }

  /** Plugins name each other by the id from `setup()`, which may differ from the package's, as by a scope. */
  find(name: string): Supervised | undefined {
    const named = this.byId.get(name) ?? [...this.byId.values()].find(({ description }) => description?.id === name);
    return named ?? this.byId.get(name.replace(/^@.*\//, ""));
  }

  dependenciesOf({ deps }: Supervised): Supervised[] {
    return deps.flatMap((name) => this.find(name) ?? []);
  }

  dependentsOf(plugin: Supervised): Supervised[] {
    return [...this.byId.values()].filter((other) => this.dependenciesOf(other).includes(plugin));
  }

  /** By id, with each plugin after those that it needs. */
  inOrder(): Supervised[] {
    const seen = new Set<Supervised>();
    const visit = (plugin: Supervised): Supervised[] =>
      seen.has(plugin) ? [] : seen.add(plugin) && [...this.dependenciesOf(plugin).flatMap(visit), plugin];
    return [...this.byId.values()].sort((a, b) => (a.id < b.id ? -1 : 1)).flatMap(visit);
  }

  connected(from: string, name: string): string | undefined {
    const start = this.byId.get(from);
    const reached = new Set(start ? [start] : []);
    for (const plugin of reached) {
      for (const other of [...this.dependenciesOf(plugin), ...this.dependentsOf(plugin)]) reached.add(other);
    }
    const target = this.find(name);
    return target && reached.has(target) ? target.id : undefined;
  }

  async startDependencies(plugin: Supervised): Promise<void> {
    for (const name of plugin.deps) {
      const dep = this.find(name);
      if (!dep) {
        const installed = await this.installPort.list();
        const known = installed.find(({ id }) => id === name);
        const problem = known?.enabled ? "cannot be loaded." : known ? "is disabled." : "is not installed.";
        throw dependencyError(plugin, name, problem);
      }
      const way = this.wayBetween(dep, plugin);
      if (way) {
        const cycle = [plugin, ...way].map(({ id }) => id).join(" → ");
        throw new OutriggerError("dependency", `The plugin ${plugin.id} is in a cycle of deps: ${cycle}.`);
      }
      await dep.running().catch((error: unknown) => {
        throw dependencyError(plugin, name, `failed. ${firstLine(error)}`);
      });
    }
  }

  private wayBetween(from: Supervised, to: Supervised): Supervised[] | undefined {
    const ways = new Map([[from, [from]]]);
    for (const [plugin, way] of ways) {
      for (const dep of this.dependenciesOf(plugin)) if (!ways.has(dep)) ways.set(dep, [...way, dep]);
    }
    return ways.get(to);
  }

  /** A tool's name belongs to the plugin that had it first. */
  admit(plugin: Supervised, { agentTools }: PluginDescription): void {
    const names = new Set(agentTools.map(({ name }) => name));
    for (const other of this.byId.values()) {
      if (other === plugin || other.status === "failed") continue;
      const taken = other.description?.agentTools.find(({ name }) => names.has(name));
      if (!taken) continue;
      const message = `The plugin ${plugin.id} has a tool ${taken.name}, and so has ${other.id}. Disable one of them.`;
      throw new OutriggerError("duplicate-tool", message);
    }
  }
}
