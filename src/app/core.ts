import type { Conversations } from "../chat/conversation.ts";
import type { Boundary, Permit } from "../protocol/access.ts";
import type { Check } from "../protocol/doctor.ts";
import type { SandboxStatus } from "../sandbox/status.ts";
import type { Tool } from "../tools/tool.ts";
import type { Ports } from "./ports.ts";

/** What each part of the product is built on. */
export interface Core {
  ports: Ports;
  chats: Conversations;
  boundary(): Promise<Boundary>;
  /** Probed on first use. The user is told once when there is none. */
  sandbox(): Promise<SandboxStatus>;
  /** The gate for work outside any chat. `asker` is the name that the user sees. */
  permitFor(asker: string): Permit;
}

/** A part of the product. Creating one does no IO. */
export interface Part {
  /** Asked at the start of each turn. A stable order keeps the provider's cache. */
  tools?(): readonly Tool[] | Promise<readonly Tool[]>;
  doctor?(): Promise<Check[]>;
  dispose?(): void | Promise<void>;
}
