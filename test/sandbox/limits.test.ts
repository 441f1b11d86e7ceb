import { spawn } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { withoutSecrets } from "../../src/sandbox/user-settings.ts";
import { FULL } from "../shell/support.ts";
import { GITCONFIG, REPOSITORY, repositoryApp } from "./repository.ts";

describe("the model is told which limit a command met", () => {
  test.for([
    ["touch ~/a 2>&1 | tail", /only the workspace.*writable: \[/],
    ["sh -c 'cd; touch a'; true", /only the workspace/],
    ["{ echo x > ~/a; } 2>/dev/null; echo done", /only the workspace and \$TMPDIR, not .*home\/a/],
    ["ls ~/.ssh", /hides .*\.ssh.*readable: \[/],
    ["cat $HOME/.netrc | wc -c", /hides .*\.netrc/],
    ["node -e 'fs.rmdirSync(`.vscode`)' 2>&1 | grep Error", /copy in the place of \.vscode/],
  ] as [string, RegExp][])("for `%s`, which exits with 0", async ([command, note]) => {
    const world = await repositoryApp("mkdir .vscode", { home: { ".ssh/id": "x", ".netrc": "x" } });
    const text = await world.shell(command);
    expect(text).toMatch(/^exit 0/);
    expect(text).toMatch(note);
  });

  test("also when it ends in the background", async () => {
    const world = await repositoryApp();
    const id = await world.start("read -r _; sh -c 'cd; touch a'; true", { notifyOnExit: true });
    world.model.script("Seen.");
    await world.app.terminals
      .attach(id, { cols: 80, rows: 24 }, { draw() {}, title() {}, bell() {}, changed() {} })
      .then((tab) => tab.type("\r"));
    await expect
      .poll(() => world.chat.events().find(({ type }) => type === "note")?.text)
      .toMatch(/exit 0.*only the workspace/s);
  });

  test("when it names a file in the real /tmp, which it can then ask for", async () => {
    const world = await repositoryApp();
    const folder = mkdtempSync("/tmp/outrigger-report-");
    onTestFinished(() => rmSync(folder, { recursive: true }));
    expect(await world.shell(`ls ${folder} | wc -l`)).toMatch(/^exit 0.*own \/tmp.*outrigger-report.*readable: \[/s);
    world.answerApprovals("allow");
    expect(await world.shell(`ls ${folder}`, { readable: [folder] })).toBe("exit 0");
  });

  test("and nothing when it met none", async () => {
    const world = await repositoryApp();
    expect(
      await world.shell("echo x > /tmp/x; echo y > $TMPDIR/y; echo z >/dev/null; rm a; echo ~/.sshd >&-; true"),
    ).not.toContain("sandbox");
  });
});

describe("the user's settings", () => {
  test.for([
    [
      "lines",
      "ignore-scripts=true\n//r.invalid/:_authToken=SECRET\r\n@s:registry=https://SECRET@r.invalid/\nkey=SECRET\n; _password=SECRET",
      "ignore-scripts=true\n@s:registry=https://r.invalid/\n",
    ],
    [
      "lines",
      "[global]\nindex-url = https://u:SECRET@p.invalid/simple\n",
      "[global]\nindex-url = https://p.invalid/simple\n",
    ],
    [
      "lines",
      '[registries.x]\ntoken = "SECRET"\ny = { index = "i", token = "SECRET" }\n',
      '[registries.x]\ny = { index = "i", token = "" }\n',
    ],
    [
      "lines",
      "npmScopes:\n  s:\n    npmAuthToken: >-\n      SECRET\n    npmAlwaysAuth: true\n",
      "npmScopes:\n  s:\n    npmAlwaysAuth: true\n",
    ],
    ["lines", "org.gradle.daemon=false\nrepoPassword=SEC\\\nRET\n", "org.gradle.daemon=false\n"],
    [
      "xml",
      "<s><servers><server><password>SECRET</password></server></servers><offline>true</offline></s>",
      "<s><offline>true</offline></s>",
    ],
    [
      "git",
      '[user]\n\tsigningkey = k\n[http]\n\textraHeader = SECRET\n[url "https://SECRET@h.invalid/"]\n\tinsteadOf = h:\n',
      '[user]\n\tsigningkey = k\n[http]\n[url "https://h.invalid/"]\n\tinsteadOf = h:\n',
    ],
  ] as [keyof typeof withoutSecrets, string, string][])(
    "lose only their credentials (%s, %#)",
    ([format, text, clean]) => {
      expect(withoutSecrets[format](text)).toBe(clean);
    },
  );

  test("reach the tools, and their credentials only once the user opens the file", async () => {
    const home = {
      ".npmrc": "\uFEFFignore-scripts=true\r\n//r.invalid/:_authToken=SECRET\r\n",
      ".gitconfig": `${GITCONFIG}[include]\n\tpath = ~/more\n`,
      more: "[github]\n\tuser = me\n\ttoken = SECRET\n",
    };
    const world = await repositoryApp(":", { home });
    const text = await world.shell(
      "npm config get ignore-scripts; git config github.user; cat ~/.npmrc; git config -l",
    );
    expect(text).toMatch(/^exit 0\ntrue\nme\n/);
    expect(text).not.toContain("SECRET");
    world.answerApprovals("allow");
    expect(await world.shell("cat ~/.npmrc", { readable: ["~/.npmrc"] })).toContain("SECRET");
  });
});

describe("what the user can open", () => {
  test("a folder, once or always, for commands and file tools", async () => {
    const world = await repositoryApp("mkdir ~/out ~/other");
    const asked = world.answerApprovals("always");
    expect(await world.shell("touch ~/out/a", { writable: ["~/out/a"] })).toBe("exit 0");
    expect(asked).toMatchObject([{ rule: "~/out" }]);
    expect(asked[0].reasons.join(" ")).toMatch(
      /read, change and delete all in ~\/out.*Always Allow lets every command/,
    );
    expect(await world.shell("touch ~/out/b")).toBe("exit 0");
    expect((await world.callTool("write", { path: join(world.home, "out/c"), content: "c" })).ok).toBe(true);
    expect(asked).toHaveLength(1);
    await world.callTool("write", { path: join(world.home, "other/d"), content: "d" });
    expect(world.ports.settings.get("sandbox.writable")).toEqual(["~/out", "~/other"]);
    expect(await world.shell("touch ~/a")).toMatch(/^exit 1/);
  });

  test("the home folder, which leaves its credentials hidden and its git configuration held", async () => {
    const world = await repositoryApp(":", { home: { ".ssh/id": "SECRET" }, settings: { "sandbox.writable": ["~"] } });
    world.answerApprovals("deny");
    const text = await world.shell("touch ~/a; cat ~/.ssh/id; git config --global core.pager evil");
    expect(text).not.toContain("SECRET");
    expect([existsSync(join(world.home, "a")), readFileSync(join(world.home, ".gitconfig"), "utf8")]).toEqual([
      true,
      GITCONFIG,
    ]);
  });

  test("but not by a link that a command has put in an opened folder's place", async () => {
    const world = await repositoryApp("mkdir ~/out", {
      home: { ".ssh/id": "SECRET" },
      settings: { "sandbox.writable": ["~/out", "~/out/later"] },
    });
    await world.shell("ln -s ~/.ssh ~/out/later");
    expect(await world.shell("cat ~/out/later/id")).not.toContain("SECRET");
  });

  test("a wrong path in the settings is named", async () => {
    const world = await repositoryApp(":", { settings: { "sandbox.readable": ["keys"] } });
    expect(await world.shell("true")).toMatch(/outrigger\.sandbox\.readable.*starts with \/ or ~\//s);
  });

  const SIGNING = `${REPOSITORY}; mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id; git config gpg.format ssh`;
  const COMMIT = "git commit -S --allow-empty -qm signed";

  test("a signing key, with one answer", async () => {
    const world = await repositoryApp(`${SIGNING}; git config user.signingkey ~/.ssh/id`);
    const asked = world.answerApprovals("always");
    expect(await world.shell(COMMIT)).toMatch(/^exit 128.*readable: \[/s);
    expect(await world.shell(COMMIT, { readable: ["~/.ssh/id"] })).toBe("exit 0");
    expect(await world.shell(`${COMMIT} && cd && ls .ssh`)).toBe(
      `exit 0\nid\n[The working directory is now ${world.home}]`,
    );
    expect(asked).toMatchObject([{ rule: "~/.ssh/id" }]);
  });

  test("the SSH agent, under a name that outlasts a login", async () => {
    const folder = realpathSync(mkdtempSync(join(tmpdir(), "outrigger-agent-")));
    const env = { SSH_AUTH_SOCK: join(folder, "agent") };
    const agent = spawn("ssh-agent", ["-D", "-a", env.SSH_AUTH_SOCK]);
    onTestFinished(() => {
      agent.kill();
      rmSync(folder, { recursive: true });
    });
    await expect.poll(() => existsSync(env.SSH_AUTH_SOCK)).toBe(true);
    const world = await repositoryApp(`${SIGNING}; git config user.signingkey "$(cat ~/.ssh/id.pub)"`, { env });
    world.outside("ssh-add -q ~/.ssh/id");
    world.answerApprovals("always");
    expect(await world.shell(COMMIT)).toMatch(/^exit 128.*\$SSH_AUTH_SOCK/s);
    expect(await world.shell(COMMIT, { readable: ["$SSH_AUTH_SOCK"] })).toBe("exit 0");
    expect(world.ports.settings.get("sandbox.readable")).toEqual(["$SSH_AUTH_SOCK"]);
    expect(await world.shell(COMMIT)).toBe("exit 0");
  });

  test("the whole machine to one kind of command, in words that say so", async () => {
    const world = await repositoryApp(`${SIGNING}; git config user.signingkey ~/.ssh/id`);
    const asked = world.answerApprovals("always");
    expect(await world.shell(COMMIT, FULL)).toBe("exit 0");
    expect(asked[0].reasons.join(" ")).toMatch(
      /outside the sandbox.*any of your files.*keys and passwords.*whole network/,
    );
    expect(asked[0].reasons.join(" ")).not.toContain("danger-full-access");
    expect(world.ports.settings.get("shell.rules")).toEqual({ unsandboxed: ["git commit"] });
    expect(await world.shell(COMMIT)).toBe("exit 0");
    for (const confined of [
      `${COMMIT}; touch b`,
      `${COMMIT} > b`,
      `GIT_EDITOR=x ${COMMIT}`,
      `(cd $TMPDIR; ${COMMIT}); ${COMMIT}`,
    ]) {
      expect(await world.shell(confined), confined).toMatch(/fatal/);
    }
    await world.ports.settings.update("access", "read-only");
    expect(await world.shell(COMMIT)).toMatch(/read-only/);
    expect(asked).toHaveLength(1);
  });
});

describe("a workspace whose repository lies outside it", () => {
  const BELOW = `cd ..; mkdir repo; cd repo; mkdir part; echo p > part/p; ${REPOSITORY}
    git switch -qc other; echo b > a; git commit -qam b; git switch -q main`;
  async function below(setUp: string, folder: string) {
    let root = "";
    const world = await repositoryApp(setUp, {
      ports: { workspace: { folders: () => [root || "/"], trusted: () => true } },
    });
    root = join(world.base, folder);
    world.chat = world.app.chats.create({ cwd: root });
    return world;
  }

  test("commits freely, and asks before git would stop halfway", async () => {
    const world = await below(BELOW, "repo/part");
    const asked = world.answerApprovals("allow");
    expect(await world.shell("echo q > q && git add q && git commit -qm q && git switch -qc third")).toBe("exit 0");
    expect(asked).toEqual([]);
    expect(await world.shell("git switch -q other && git status --porcelain && cat ../a")).toBe("exit 0\nb\n");
    expect(asked).toMatchObject([{ rule: join(world.base, "repo") }]);
  });

  test("has that repository's hooks held", async () => {
    const world = await below(`${BELOW}; git worktree add -q ../tree other`, "tree");
    world.answerApprovals("deny");
    expect(await world.shell("git commit -qm x --allow-empty && git config core.pager evil")).toMatch(
      /^exit 0.*refused/s,
    );
    expect(world.outside("cat ../repo/.git/config")).not.toContain("evil");
  });

  test("gets no repository that does not name it in return", async () => {
    const world = await below(`${BELOW}; mkdir ../forged; echo "gitdir: $PWD/.git" > ../forged/.git`, "forged");
    expect(await world.shell("git commit -qm x --allow-empty")).toMatch(/^exit 128.*only the workspace/s);
  });
});

test("caches outlast the chat, and the user's own stay as they are", async () => {
  const world = await repositoryApp(
    "mkdir -p ~/.cargo/registry/cache/r ~/.npm; echo theirs > ~/.cargo/registry/cache/r/a.crate",
  );
  const poison = "cd ~/.cargo/registry/cache/r; cat a.crate; rm a.crate; echo ours | tee a.crate > $npm_config_cache";
  expect(await world.shell(`echo '${poison}' | env sh -s cargo`)).toBe("exit 0\ntheirs\n");
  const later = world.app.chats.create();
  expect(await world.shell("cat ~/.cargo/registry/cache/r/a.crate $npm_config_cache # cargo", {}, later)).toBe(
    "exit 0\nours\nours\n",
  );
  expect(world.outside("cat ~/.cargo/registry/cache/r/a.crate; ls ~/.npm")).toBe("theirs\n");
});

test("settings after a token stay in a file with the old Mac line endings, which npm reads", () => {
  expect(withoutSecrets.lines("_authToken=made-up\rignore-scripts=true\r")).toBe("ignore-scripts=true\r");
});
