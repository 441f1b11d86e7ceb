import type { Core } from "./core.ts";
import type { Files } from "./files.ts";
import type { Mcp } from "./mcp.ts";
import type { Models } from "./models.ts";
import type { Plugins } from "./plugins.ts";
import type { Terminals } from "./terminals.ts";

export interface App extends Core {
  models: Models;
  files: Files;
  terminals: Terminals;
  plugins: Plugins;
  mcp: Mcp;
}
