import * as z from "zod";
import { OutriggerError } from "../base/errors.ts";
import { parseJson } from "../base/json.ts";
import type { Secrets } from "../protocol/settings.ts";
import type { Provider } from "./providers.ts";

/** One secret for each provider id. It names the address that it was saved for, and is good for no other. */
const storedKey = z.object({ version: z.literal(1), baseUrl: z.string(), key: z.string() });
const secretName = (providerId: string): string => `provider-key.${providerId}`;

export type FoundKey = { key: string; source: "stored" } | { key: string; source: "env"; variable: string };

/** Takes off what pasting adds, and refuses what cannot go into a header. */
export function cleanKey(text: string, what = "The key"): string {
  const key = text.trim().replace(/^(["'])(.*)\1$/, "$2");
  if (/^[!-~]{1,8192}$/.test(key)) return key;
  throw new OutriggerError("auth", `${what} is empty, or holds a space or a character outside ASCII. Copy it again.`);
}

export class Keys {
  // Each read of a secret is a round trip to the editor's window, too slow for every step.
  private readonly read = new Map<string, string | undefined>();

  constructor(
    private readonly secrets: Secrets,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  /** A key that the user entered wins over the environment. */
  async find(provider: Provider): Promise<FoundKey | undefined> {
    const name = secretName(provider.id);
    if (!this.read.has(name)) this.read.set(name, await this.secrets.get(name));
    const secret = this.read.get(name);
    const stored = secret ? storedKey.safeParse(parseJson(secret)).data : undefined;
    if (stored?.baseUrl === provider.baseUrl) return { key: stored.key, source: "stored" };
    const variable = provider.keyVariables.find((candidate) => this.env[candidate]?.trim());
    return variable ? { key: this.env[variable] ?? "", source: "env", variable } : undefined;
  }

  /** The key to send. Rejects with code `auth` when the provider needs one and has none. */
  async require(provider: Provider): Promise<string | undefined> {
    const found = await this.find(provider);
    if (found) return cleanKey(found.key, found.source === "env" ? `The key in ${found.variable}` : undefined);
    if (!provider.needsKey) return undefined;
    throw new OutriggerError(
      "auth",
      `${provider.name} needs an API key. Enter one with "Outrigger: Set Up Model", or start the editor with ${provider.keyVariables[0]} set.`,
    );
  }

  async store({ id, baseUrl }: Provider, key: string): Promise<void> {
    await this.secrets.store(secretName(id), JSON.stringify({ version: 1, baseUrl, key: cleanKey(key) }));
    this.refresh();
  }

  async clear(providerId: string): Promise<void> {
    await this.secrets.delete(secretName(providerId));
    this.refresh();
  }

  refresh(): void {
    this.read.clear();
  }
}
