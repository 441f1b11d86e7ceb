import type { AgentEnvironment } from "../chat/environment.ts";
import type { Live } from "../chat/live.ts";
import type { Asker, UserReplies } from "../chat/user-replies.ts";
import type { ChatLog } from "../chat-log/log.ts";
import type { ChatIdentity } from "../chat-log/log-lines.ts";
import type { ChatState } from "../chat-log/state.ts";
import type { Access, ApprovalAnswer, ApprovalRequest } from "../protocol/access.ts";
import type { Note } from "../protocol/events.ts";
import type { Reasoning } from "../protocol/messages.ts";
import type { Restraint } from "../tools/gate.ts";
import type { Tool } from "../tools/tool.ts";

/** How a side chat or a background task differs from a chat of its own. */
export interface Role {
  /** Set in a side chat and in its background tasks. */
  parentId?: string;
  /** Replaces the user's access setting. */
  access?(): Access;
  restraint?: Restraint;
  /** Replaces the window's tools. */
  tools?: readonly Tool[];
  /** The system prompt in the log is final, so that the parent's cache is reused. */
  keepsSystem?: boolean;
  /** Told before each prompt. */
  briefing?(): Promise<Note[]>;
  /** Takes approvals to another chat's view. */
  requestApproval?(request: ApprovalRequest, asker: Asker): Promise<ApprovalAnswer>;
}

/** What a turn may use of its chat. */
export interface TurnScope {
  readonly environment: AgentEnvironment;
  readonly identity: ChatIdentity;
  readonly log: ChatLog;
  readonly state: Readonly<ChatState>;
  readonly live: Live;
  readonly replies: UserReplies;
  readonly role: Role;
  /** These three follow the settings, also in the middle of a turn. */
  readonly access: Access;
  readonly model: string;
  readonly reasoning: Reasoning;
  /** What the last request offered, and the room that its model had. */
  lastTools?: readonly Tool[];
  contextWindow?: number;
}
