import { randomBytes } from "node:crypto";
import type { HttpResponse, PluginApi } from "outrigger";

const TYPES: Record<string, string> = {
  html: "text/html; charset=utf-8",
  css: "text/css; charset=utf-8",
  js: "text/javascript; charset=utf-8",
  mjs: "text/javascript; charset=utf-8",
  json: "application/json",
  wasm: "application/wasm",
  pdf: "application/pdf",
  svg: "image/svg+xml",
  png: "image/png",
  jpg: "image/jpeg",
  jpeg: "image/jpeg",
  gif: "image/gif",
  webp: "image/webp",
  woff2: "font/woff2",
};

const NOT_FOUND: HttpResponse = { status: 404, body: "Not found." };

export interface Site {
  /** Has the key in it. */
  addressOf(path: string): string;
  close(): Promise<void>;
}

const encodePath = (path: string): string => path.split(/[\\/]/).filter(Boolean).map(encodeURIComponent).join("/");
const escapeHtml = (text: string): string => text.replace(/[&<>"]/g, (char) => `&#${char.charCodeAt(0)};`);

async function respond(files: PluginApi["workspaceFs"], url: URL): Promise<HttpResponse> {
  const parts = decodeURIComponent(url.pathname).split(/[\\/]/).filter(Boolean);
  // Dot files are where secrets such as .env and .git are kept.
  const info = parts.some((part) => part.startsWith(".")) ? null : await files.stat(parts.join("/") || ".");
  if (!info) return NOT_FOUND;
  if (info.type === "directory") {
    if (!url.pathname.endsWith("/")) return { status: 302, headers: { location: `/${encodePath(parts.join("/"))}/` } };
    const entries = (await files.list(parts.join("/") || ".")).filter(({ name }) => !name.startsWith("."));
    if (!entries.some(({ name }) => name === "index.html")) {
      const links = entries.map(({ name }) => `<li><a href="${encodeURIComponent(name)}">${escapeHtml(name)}</a>`);
      return { headers: { "content-type": TYPES.html }, body: `<!doctype html><ul>${links.join("")}</ul>` };
    }
    parts.push("index.html");
  }
  const path = parts.join("/");
  const type = TYPES[/\.(\w{2,5})$/.exec(path.toLowerCase())?.[1] ?? ""] ?? "text/plain; charset=utf-8";
  const body = Buffer.from((await files.readBytes(path)) ?? []).toString("base64");
  return { headers: { "content-type": type }, body, bodyEncoding: "base64" };
}

/** Any program on this machine can reach the port, so a request needs the key: in its address, and then as a cookie. */
export async function serveWorkspace(api: PluginApi, port: number): Promise<Site> {
  const key = randomBytes(16).toString("hex");
  const server = await api.http.createServer({ port }, async (request) => {
    const url = new URL(`http://preview${request.url}`);
    const cookie = `preview-${server.port}=${key}`;
    if (url.searchParams.get("key") !== key && !request.headers.cookie?.split("; ").includes(cookie)) {
      return { status: 403, body: "Open the address that the Preview plugin printed." };
    }
    const response = await respond(api.workspaceFs, url).catch(() => NOT_FOUND);
    const headers = {
      ...response.headers,
      "cache-control": "no-store",
      "referrer-policy": "no-referrer",
      "set-cookie": `${cookie}; Path=/; HttpOnly; SameSite=Strict`,
    };
    return { ...response, headers };
  });
  return {
    addressOf: (path) => `http://${server.host}:${server.port}/${encodePath(path)}?key=${key}`,
    close: () => server.close(),
  };
}
