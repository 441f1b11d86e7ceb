import type { IncomingMessage, ServerResponse } from "node:http";
import * as z from "zod";
import type { ErrorCode } from "../base/error-code.ts";
import { OutriggerError } from "../base/errors.ts";
import type { ApprovalAnswer } from "../protocol/access.ts";
import type { Activity } from "../protocol/feed.ts";
import { validate } from "../protocol/validate.ts";
import { type FeedSource, snapshot } from "./feed.ts";
import { streamEvents } from "./sse.ts";

export interface BridgeSession {
  feed: FeedSource;
  /** Rejects when the prompt is not taken. The turn itself is followed on the feed. */
  prompt(text: string): Promise<void>;
  cancel(): Promise<void>;
  approve(id: string, answer: ApprovalAnswer): boolean;
  answer(id: string, answer: string | null): boolean;
}

/** What the routes act on. An unknown id rejects with code `not-found` or `unknown-source`. */
export interface BridgeBackend {
  sessions(): Promise<{ sessionId: string; title: string; status: Activity }[]>;
  session(id: string): Promise<BridgeSession>;
  sideChat(
    sourceId: string,
    instanceKey: string,
    attachOnly: boolean,
  ): Promise<{ sessionId: string; inheritedEventCount: number }>;
  closeSideChat(id: string): Promise<void>;
}

export interface Call {
  backend: BridgeBackend;
  /** The `:name` parts of the path, in order. */
  params: [string, string];
  query: URLSearchParams;
  request: IncomingMessage;
  response: ServerResponse;
  body<T>(schema: z.ZodType<T>): T;
}

export interface Route {
  method: string;
  path: string;
  status?: number;
  /** The code of a failure that has none of the public ones. */
  failure?: ErrorCode;
  /** Resolves with the reply, unless it has written the response itself. */
  handle(call: Call): Promise<object | undefined>;
}

const name = z.string().min(1).max(256);
const cursor = z
  .string()
  .regex(/^\d{1,15}$/, "expected a whole number")
  .transform(Number);

function settled(found: boolean, what: string): object {
  if (!found) throw new OutriggerError("not-found", `No such ${what} is waiting. It may have been answered already.`);
  return {};
}

export const ROUTES: readonly Route[] = [
  { method: "GET", path: "/v1/sessions", handle: async ({ backend }) => ({ sessions: await backend.sessions() }) },
  {
    method: "POST",
    path: "/v1/side-chats",
    failure: "create-failed",
    async handle({ backend, body }) {
      const given = body(z.object({ sourceId: name, instanceKey: name, attachOnly: z.boolean().default(false) }));
      return backend.sideChat(given.sourceId, given.instanceKey, given.attachOnly);
    },
  },
  {
    method: "DELETE",
    path: "/v1/side-chats/:id",
    failure: "dispose-failed",
    handle: ({ backend, params }) => backend.closeSideChat(params[0]).then(() => ({})),
  },
  {
    method: "POST",
    path: "/v1/sessions/:id/prompt",
    status: 202,
    failure: "prompt-failed",
    async handle({ backend, params, body }) {
      const { text } = body(z.object({ text: z.string() }));
      await (await backend.session(params[0])).prompt(text);
      return {};
    },
  },
  {
    method: "POST",
    path: "/v1/sessions/:id/cancel",
    handle: async ({ backend, params }) => (await backend.session(params[0])).cancel().then(() => ({})),
  },
  {
    method: "POST",
    path: "/v1/sessions/:id/approvals/:approvalId",
    async handle({ backend, params, body }) {
      const { answer } = body(z.object({ answer: z.enum(["allow", "always", "deny"]) }));
      return settled((await backend.session(params[0])).approve(params[1], answer), "approval");
    },
  },
  {
    method: "POST",
    path: "/v1/sessions/:id/questions/:questionId",
    async handle({ backend, params, body }) {
      const { answer } = body(z.object({ answer: z.string().nullable() }));
      return settled((await backend.session(params[0])).answer(params[1], answer), "question");
    },
  },
  {
    method: "GET",
    path: "/v1/sessions/:id/snapshot",
    async handle({ backend, params, query }) {
      const fromSeq = validate(cursor, query.get("fromSeq") ?? "0", "Wrong fromSeq");
      return snapshot((await backend.session(params[0])).feed.log, fromSeq);
    },
  },
  {
    method: "GET",
    path: "/v1/sessions/:id/events",
    async handle({ backend, params, request, response }) {
      const afterSeq = validate(cursor, request.headers["last-event-id"] || "0", "Wrong Last-Event-ID");
      const { feed } = await backend.session(params[0]);
      if (!response.destroyed) streamEvents(feed, afterSeq, response);
      return undefined;
    },
  },
];
