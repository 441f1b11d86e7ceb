import { join } from "node:path";
import { expect, test } from "vitest";
import { runtimeFiles } from "../../src/sandbox/runtime-files.ts";
import { testApp } from "../support/fixture.ts";

test("a sandbox gets the runtime's libraries, and not a portable editor's user data", async () => {
  const { workspace } = await testApp({ files: { code: "", "libffmpeg.so": "", "data/user-data/secret": "" } });
  const beside = (...names) => names.map((name) => join(workspace, name));
  expect(runtimeFiles(join(workspace, "code"), true)).toEqual(beside("code", "libffmpeg.so"));
  expect(runtimeFiles("/Code.app/Contents/Helper.app/MacOS/Helper", true)).toEqual(["/Code.app"]);
  expect(runtimeFiles("/opt/node/bin/node", false)).toEqual(["/opt/node/bin/node", "/opt/node/lib"]);
});
