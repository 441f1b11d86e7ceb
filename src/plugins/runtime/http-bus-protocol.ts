// `wellspring/api/plugin/http-protocol.ts`: the names by which plugins talk to the wellspring-http plugin.
export const HTTP_BUS_REGISTER = "wellspring-http:register";
export const HTTP_BUS_UNREGISTER = "wellspring-http:unregister";
export const HTTP_BUS_SERVERS = "wellspring-http:servers";
export const HTTP_BUS_DEFAULT_TIMEOUT_MS = 120_000;
export const HTTP_BUS_REGISTER_TIMEOUT_MS = 10_000;
export const HTTP_BUS_WEBSOCKET_ACCEPT_TIMEOUT_MS = 10_000;
export const HTTP_BUS_MAX_BODY_BYTES = 2.5 * 1024 * 1024;

export const isValidHttpServerName = (name: string): boolean => /^[a-z\d][\w.-]{0,63}$/i.test(name);
export const httpRequestChannel = (name: string): string => `wellspring-http:request:${name}`;
export const httpResponseChannel = (name: string): string => `wellspring-http:response:${name}`;
export const base64ByteLength = (text: string): number => Buffer.byteLength(text, "base64");
