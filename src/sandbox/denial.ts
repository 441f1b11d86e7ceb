import { basename } from "node:path";
import { clipMiddle } from "../base/text.ts";
import { type Grant, PROTECTED_IN_WORKSPACE } from "../protocol/access.ts";
import type { WorkingSandbox } from "./status.ts";

const MAX_SCANNED_CHARS = 64_000;

const NO_WRITE = {
  bubblewrap: /read-only file system|EROFS|device or resource busy|EBUSY/i,
  seatbelt: /operation not permitted|EPERM/i,
};
const IN_THE_WAY = /not (an )?empty( directory|\.)|contains files that could conflict/i;
const NO_SERVICE =
  /docker\.sock|docker daemon|connect to (user scope )?bus|authentication agent|permission denied \(publickey|no new privileges|must be owned by uid 0|\.s\.PGSQL|mysqld\.sock/i;

/**
 * For the model: how the sandbox may have caused a failure, and how to ask for more. A sandbox reports nothing, so this
 * goes by the words of the output and only informs.
 */
export function explainDenial(sandbox: WorkingSandbox["kind"], grant: Grant, output: string): string | undefined {
  const text = clipMiddle(output, MAX_SCANNED_CHARS);
  const askFor = (argument: string): string => `If it is needed, run it again with ${argument} and a justification.`;
  const fullAccess = askFor('access: "danger-full-access"');
  const hidden = grant.hidden.find((path) => text.includes(path) || text.includes(`~/${basename(path)}`));
  const notes: string[] = [];

  if (NO_WRITE[sandbox].test(text)) {
    const limits = `only the workspace (without ${PROTECTED_IN_WORKSPACE.join(", ")}) and $TMPDIR`;
    notes.push(
      grant.access === "read-only"
        ? `The sandbox is read-only: a command may write only $TMPDIR. ${askFor('access: "workspace-write"')}`
        : `The sandbox lets a command write ${limits}. ${fullAccess}`,
    );
  }
  if (hidden) notes.push(`The sandbox hides ${hidden}, which may hold credentials. ${fullAccess}`);
  else if (NO_SERVICE.test(text)) {
    notes.push(
      `The sandbox hides keys and the sockets of this machine's services, and sudo does not work in it. ${fullAccess}`,
    );
  }
  if (sandbox === "bubblewrap" && IN_THE_WAY.test(text)) {
    notes.push(
      "In the sandbox a workspace always has a read-only .vscode folder, so it never looks empty. Work in a subfolder and move the files up.",
    );
  }
  return notes.length > 0 ? notes.join("\n") : undefined;
}
