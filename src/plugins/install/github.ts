import * as z from "zod";
import { messageOf, OutriggerError } from "../../base/errors.ts";
import { parseJson } from "../../base/json.ts";
import { validate } from "../../protocol/validate.ts";
import { checkArchiveSize } from "./budget.ts";

const DOWNLOAD_TIMEOUT_MS = 600_000;

const releaseSchema = z.object({
  tag_name: z.string(),
  assets: z.array(z.object({ name: z.string(), browser_download_url: z.url({ protocol: /^https?$/ }) })).default([]),
});

/** The body, or `undefined` for a 404. */
async function download(url: string, label: string, signal: AbortSignal): Promise<Buffer | undefined> {
  const failed = (reason: string): OutriggerError =>
    new OutriggerError("download-failed", `${label} could not be downloaded from ${new URL(url).host}: ${reason}.`);
  try {
    const response = await fetch(url, { signal, headers: { "user-agent": "outrigger" } });
    if (!response.ok) {
      await response.body?.cancel();
      if (response.status === 404) return undefined;
      const limited = response.status === 429 || response.headers.get("x-ratelimit-remaining") === "0";
      throw failed(limited ? "its rate limit is reached. Try again later" : `it answered ${response.status}`);
    }
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of response.body ?? []) {
      size += chunk.length;
      checkArchiveSize(label, size);
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  } catch (error) {
    if (error instanceof OutriggerError) throw error;
    throw failed(messageOf((error as Error).cause ?? error));
  }
}

function parseRelease(body: Buffer, api: string): z.infer<typeof releaseSchema> {
  const what = `${api} did not answer as GitHub's API does. Check the setting outrigger.plugins.githubApi`;
  return validate(releaseSchema, parseJson(body.toString()), what, "download-failed");
}

/** The release's first zip; else the source of its tag, of `ref` or of the default branch. */
export async function downloadRepository(
  api: string,
  repository: string,
  ref: string | undefined,
  cancel?: AbortSignal,
): Promise<Uint8Array> {
  const label = `github:${repository}${ref ? `@${ref}` : ""}`;
  const late = new AbortController();
  const giveUp = (): void => late.abort(new Error(`it did not finish in ${DOWNLOAD_TIMEOUT_MS / 60_000} minutes`));
  const timer = setTimeout(giveUp, DOWNLOAD_TIMEOUT_MS);
  const signal = AbortSignal.any([late.signal, ...(cancel ? [cancel] : [])]);
  try {
    const base = `${api.replace(/\/+$/, "")}/repos/${repository}`;
    const found = await download(
      `${base}/releases/${ref ? `tags/${encodeURIComponent(ref)}` : "latest"}`,
      label,
      signal,
    );
    const release = found && parseRelease(found, api);
    const zip = release?.assets.find(({ name }) => /\.zip$/i.test(name))?.browser_download_url;
    const tag = release?.tag_name ?? ref;
    const archive = await download(zip ?? `${base}/tarball${tag ? `/${encodeURIComponent(tag)}` : ""}`, label, signal);
    if (archive) return archive;
    throw new OutriggerError("not-found", `${label} was not found. Check the name and tag; it must be public.`);
  } finally {
    clearTimeout(timer);
  }
}
