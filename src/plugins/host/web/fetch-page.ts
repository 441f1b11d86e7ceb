// `webFetch`. Each address is checked after its name is resolved, and the connection goes to the one that was checked.
import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import type { IncomingMessage, RequestOptions } from "node:http";
import * as z from "zod";
import { codeOf, messageOf, OutriggerError, refuse } from "../../../base/errors.ts";
import { type Settings, setting } from "../../../protocol/settings.ts";
import { PLUGIN_LIMITS } from "../../protocol/limits.ts";
import { isPublic } from "./addresses.ts";
import { htmlToText } from "./html-text.ts";

const privateHostsSetting = setting("plugins.privateHosts", z.array(z.string().trim().toLowerCase()).default([]));
const MAX_REDIRECTS = 5;
const TEXT_TYPE = /^(?:text\/|application\/(?:[\w.-]+\+)?(?:json|xml|javascript)|$)/i;
const HEADERS = {
  "user-agent": "Outrigger",
  accept: "text/html, text/*, application/json",
  "accept-encoding": "identity",
};

function parseUrl(text: string, base?: URL): URL {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  if (url && /^https?:$/.test(url.protocol)) return url;
  throw new OutriggerError("bad-arguments", `${text} is not an http or https address.`);
}

async function checkedAddresses(url: URL, allowed: readonly string[]): Promise<LookupAddress[]> {
  const addresses = await lookup(url.hostname.replace(/^\[|\]$/g, ""), { all: true });
  if (allowed.includes(url.host) || allowed.includes(url.hostname)) return addresses;
  if (addresses.every(({ address }) => isPublic(address))) return addresses;
  refuse(`${url.host} is a private address. The user can allow it in outrigger.plugins.privateHosts.`);
}

async function get(url: URL, addresses: LookupAddress[], signal: AbortSignal): Promise<IncomingMessage> {
  const client = url.protocol === "https:" ? await import("node:https") : await import("node:http");
  const options: RequestOptions = {
    signal,
    headers: HEADERS,
    lookup: (_name, { all }, done) =>
      all ? done(null, addresses) : done(null, addresses[0]?.address ?? "", addresses[0]?.family),
  };
  return new Promise((resolve, reject) => client.get(url, options, resolve).on("error", reject));
}

async function readPage(response: IncomingMessage, url: URL): Promise<{ title: string; content: string }> {
  const { statusCode = 0, statusMessage, headers } = response;
  const type = headers["content-type"] ?? "";
  if (statusCode >= 300) throw new OutriggerError("fetch-failed", `${url} answered ${statusCode} ${statusMessage}.`);
  if (!TEXT_TYPE.test(type)) throw new OutriggerError("fetch-failed", `${url} is ${type}, not text.`);
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > PLUGIN_LIMITS.pageBytes) break;
  }
  const charset = /charset="?([\w-]+)/i.exec(type)?.[1];
  const text = new TextDecoder(charset).decode(Buffer.concat(chunks, Math.min(size, PLUGIN_LIMITS.pageBytes)));
  const { title, content } = /html/i.test(type) ? htmlToText(text, url.href) : { title: "", content: text };
  return { title, content: size > PLUGIN_LIMITS.pageBytes ? `${content}\n[The rest of the page was cut.]` : content };
}

export async function fetchPage(settings: Settings, address: string, signal: AbortSignal) {
  const allowed = privateHostsSetting(settings);
  let url = parseUrl(address.trim());
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    let response: IncomingMessage | undefined;
    try {
      response = await get(url, await checkedAddresses(url, allowed), signal);
      const { location } = response.headers;
      if (!location || !String(response.statusCode).startsWith("3")) return await readPage(response, url);
      url = parseUrl(location, url);
    } catch (error) {
      if (error instanceof OutriggerError) throw error;
      throw new OutriggerError("fetch-failed", `${url} could not be fetched: ${messageOf(error) || codeOf(error)}`);
    } finally {
      response?.destroy();
    }
  }
  throw new OutriggerError("fetch-failed", `${address} redirects more than ${MAX_REDIRECTS} times.`);
}
