// The terminal host: owns one window's PTYs, pipes, screens and logs, and outlives a reload of that window.
import { messageOf } from "../base/errors.ts";
import { closeInherited } from "./descriptors.ts";
import { keepNamespace } from "./network/keeper.ts";
import { serve } from "./server.ts";
import { sweepFrom } from "./watchdog.ts";

const [mode, options = "{}"] = process.argv.slice(2);

if (mode === "sweep") void sweepFrom(options);
else if (mode === "keep-namespace") keepNamespace();
else {
  closeInherited();
  // Once the window has the address, nobody reads a warning, and writing one must not end the host.
  process.stderr.on("error", () => {});
  // The window reads one line: the address, or why there is none.
  process.stdout.on("error", () => {});
  serve(JSON.parse(options)).then(
    (address) => process.stdout.write(`${JSON.stringify(address)}\n`),
    (error) => process.stdout.write(`${messageOf(error)}\n`, () => process.exit(1)),
  );
}
