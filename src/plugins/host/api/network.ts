import { codeOf } from "../../../base/errors.ts";
import type { ResultOf } from "../../protocol/methods.ts";
import type { Handlers, PluginHost } from "./host.ts";

function withoutLogin(address: string): URL | undefined {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^(?:https?|socks[45]?[ah]?):$/.test(url.protocol)) return undefined;
  return new URL(`${url.protocol}//${url.host}`);
}

export function networkApi(host: PluginHost): Handlers<"network"> {
  const { models } = host.environment;

  function state(): ResultOf<"network.state"> {
    const proxy = models.proxy();
    const url = proxy && withoutLogin(proxy.url);
    if (!url) return { proxy: null };
    const type = url.protocol.slice(0, -1);
    return { proxy: { type, url: `${type}://${url.host}`, noProxy: proxy.noProxy.join(",") } };
  }

  return {
    "network.state": state,
    async "network.saveProxy"({ input: { url, noProxy } }, call) {
      const shown = url ? withoutLogin(url)?.href : "No proxy";
      if (!shown) return { ok: false, code: "invalid-url", state: state() };
      const exceptions = (noProxy ?? "").split(/[\s,]+/).filter(Boolean);
      const reasons = ["The editor's requests go through its proxy, those to your model among them."];
      if (url && exceptions.length > 0) reasons.push(`Except for: ${exceptions.join(", ")}`);
      try {
        await host.confirm({ title: "Change the editor's proxy?", subject: shown, reasons }, call.signal);
        await models.setProxy(url ? { url, noProxy: exceptions } : undefined);
        return { ok: true, state: state() };
      } catch (error) {
        return { ok: false, code: codeOf(error) ?? "failed", state: state() };
      }
    },
  };
}
