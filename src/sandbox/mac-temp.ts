// What on macOS looks past TMPDIR, and so would write where Seatbelt refuses it.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { CommandRequest } from "./command-request.ts";

/**
 * Apple's mktemp takes the user's own temp folder unless it is given a whole template. This gives it one. A failed
 * `dir=$(mktemp -d)` is dangerous, since a script then works in, and removes, the wrong folder.
 */
const MKTEMP = `#!/bin/sh
flags= prefix=
while getopts :dqut: flag; do
  case $flag in
    t) prefix=$OPTARG ;;
    [dqu]) flags="$flags -$flag" ;;
    *) exec /usr/bin/mktemp "$@" ;;
  esac
done
shift $((OPTIND - 1))
if [ $# -eq 0 ] || [ -n "$prefix" ]; then set -- "\${TMPDIR%/}/\${prefix:-tmp}.XXXXXXXXXX" "$@"; fi
exec /usr/bin/mktemp $flags "$@"
`;

/** Makes a folder below `parent`, which no command may write, for the front of a command's PATH. */
export function standInPrograms(parent: string): string {
  const folder = join(parent, "programs");
  const mktemp = join(folder, "mktemp");
  if (!existsSync(mktemp)) {
    mkdirSync(folder, { recursive: true });
    writeFileSync(mktemp, MKTEMP, { mode: 0o755 });
  }
  return folder;
}

/** zsh keeps its here-documents by TMPPREFIX. The stand-ins go just ahead of /usr/bin, so a GNU mktemp stays in use. */
export function tempVariables({ tempDir, standIns, env }: CommandRequest): string[][] {
  const path = standIns && env.PATH?.replace(/(?<=^|:)\/usr\/bin\/?(?=:|$)/, (system) => `${standIns}:${system}`);
  return [["TMPPREFIX", join(tempDir, "zsh")], ...(path ? [["PATH", path]] : [])];
}
