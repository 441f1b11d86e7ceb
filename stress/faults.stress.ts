import { failDisks } from "./disk.ts";
import { killPlugins, killTerminalHosts, killWindows } from "./kills.ts";
import { SEED } from "./support.ts";

console.log(`SEED=${SEED}`);
console.log(await failDisks());
for (const kill of [killWindows, killTerminalHosts, killPlugins]) console.log(await kill(200));
