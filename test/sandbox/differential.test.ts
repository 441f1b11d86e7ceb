// Everyday commands, each run confined and unconfined on twin folders.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { freePort } from "../network/support.ts";
import { PARENT_POM, startRegistries, TOOLS } from "./registries.ts";
import { REPOSITORY, repositoryApp } from "./repository.ts";

/** A command that succeeds and asks nothing, or what else is expected of it. */
type Step = string | [command: string, { fails?: true; asks?: number; writable?: string[] }];

interface Scenario {
  /** Runs outside, in `my café`. */
  setUp: string;
  /** The workspace, from there. */
  folder?: string;
  steps: Step[];
}

const EDITOR = (value: string) => `mkdir -p .vscode; echo '{"git.path": "${value}"}' > .vscode/settings.json`;
const TWO_BRANCHES = `${EDITOR("main")}; mkdir part; echo p > part/p; ${REPOSITORY}
  git switch -qc other; ${EDITOR("other")}; echo o > o; git add -A; git commit -qm other; git switch -q main`;
const WITH_REMOTE = `git init -q ../source; (cd ../source; ${REPOSITORY}); git clone -q --bare ../source ../remote.git`;
const PACKAGE = `echo '{"name": "p", "scripts": {"test": "test -e pass"}}' > package.json; echo node_modules > .gitignore`;
const POM = `<project><modelVersion>4.0.0</modelVersion><parent>${PARENT_POM}</parent><artifactId>p</artifactId></project>`;
const REDIS = "redis-cli -p $PORT";

const SCENARIOS: Record<string, Scenario> = {
  "git: branches that differ in .vscode": {
    setUp: TWO_BRANCHES,
    steps: [
      ["git switch other", { asks: 1 }],
      "echo b > a && git commit -am b",
      "git switch main",
      "echo m > m && git add m && git commit -m m",
      "git rebase other",
      "git reset --hard HEAD~3",
      "git merge --no-ff other",
      "git revert --no-edit other~1",
      "git cherry-pick other~1",
      "git tag -a v1 -m v1 && git describe --dirty",
      "git rm -r .vscode && git commit -m gone",
      "git switch other",
      "git switch main",
      "git checkout HEAD~1 -- .vscode",
      "git gc -q && git fsck",
    ],
  },
  "git: stash and clean": {
    setUp: `${REPOSITORY}; echo u > untracked`,
    steps: [
      "git stash -u && git stash pop",
      [EDITOR("new"), { asks: 1 }],
      "git stash -u",
      "git stash pop",
      "echo b > a && git stash && git stash apply",
      "git clean -fd",
      "git mv a b && git commit -am moved",
      ["rm -rf .git && git init && git add -A && git commit -m anew", { asks: 1 }],
    ],
  },
  "git: remotes": {
    setUp: WITH_REMOTE,
    steps: [
      "git clone ../remote.git .",
      "git remote add second ../source && git fetch second",
      "git switch -c topic --track second/main",
      "git config pull.rebase true && git pull",
      "git branch -m topic renamed",
      ["git commit --allow-empty -m e && git push -u origin renamed", { asks: 1, writable: ["../remote.git"] }],
      "git remote rename second third && git remote set-url third ../remote.git",
      "git remote remove third",
      "git sparse-checkout set nothing && git sparse-checkout disable",
      "git clone ../remote.git vendor/lib",
    ],
  },
  "git: submodules and worktrees": {
    setUp: `${WITH_REMOTE}; ${REPOSITORY}`,
    steps: [
      'git submodule add "$PWD/../remote.git" lib',
      "git mv lib moved",
      "git submodule deinit -f moved",
      "git submodule update --init --recursive",
      "git rm -f moved",
      "git worktree add -b side trees/side",
      "git -C trees/side commit --allow-empty -m side",
      "git worktree move trees/side trees/moved",
      "git worktree remove trees/moved",
    ],
  },
  "git: hooks": {
    setUp: `${PACKAGE}; ${REPOSITORY}`,
    steps: [
      ["printf '#!/bin/sh\\nexit 1\\n' > .git/hooks/pre-commit && chmod +x .git/hooks/pre-commit", { asks: 1 }],
      ["git commit --allow-empty -m stopped", { fails: true }],
      ["rm .git/hooks/pre-commit", { asks: 1 }],
      ["husky init && git commit --allow-empty -m stopped", { asks: 1, fails: true }],
      ["git commit --allow-empty -m stopped", { fails: true }],
      "husky",
      "touch pass && git add -A && git commit -m passed",
      "git worktree add second",
    ],
  },
  "git: a workspace below the repository's root": {
    setUp: TWO_BRANCHES,
    folder: "part",
    steps: [
      "echo q > q && git add q",
      "git commit -m q",
      "git switch -c third",
      ["git switch other", { asks: 1 }],
      "git rebase main",
    ],
  },
  "git: a workspace that is a worktree": {
    setUp: `${TWO_BRANCHES}; git worktree add -q tree other`,
    folder: "tree",
    steps: ["echo q > q && git add q && git commit -m q", "git branch -u main", "git stash -u; git rebase main"],
  },
  npm: {
    setUp: `${REPOSITORY}; echo ignore-scripts=true >> ~/.npmrc`,
    steps: [
      `${PACKAGE}; npm init -y`,
      ["npm install tiny scripted && test ! -e node_modules/scripted/ran", { asks: 1 }],
      ["npm install @own/lib", { asks: 1 }],
      "npm ci --offline",
      ["npm test", { fails: true }],
    ],
  },
  "pnpm and a scaffolder": {
    setUp: ":",
    steps: [
      ["npm create -y vite@latest . -- --template vue --no-interactive", { asks: 1 }],
      `${PACKAGE}; pnpm add tiny`,
      "rm -r node_modules && pnpm install --offline --frozen-lockfile",
    ],
  },
  Python: {
    setUp: "echo 'def test_it(): import tiny' > test_it.py",
    steps: [
      "python3 -m venv --without-pip --system-site-packages .venv",
      [".venv/bin/python -m pip install tiny", { asks: 1 }],
      ".venv/bin/python -m pytest -q",
    ],
  },
  "cargo and Maven": {
    setUp: `echo '${POM}' > pom.xml`,
    steps: [
      "cargo init --name p && echo 'tiny = \"1\"' >> Cargo.toml",
      ["cargo check", { asks: 1 }],
      "cargo check --offline",
      ['MAVEN_OPTS+=" -Duser.home=$HOME" mvn -q validate', { asks: 1 }],
    ],
  },
  "make and Redis": {
    setUp: "echo 'int main(void) { return 0; }' > m.c; printf 'm: m.c\\nclean:\\n\\trm m\\n' > Makefile",
    steps: [
      "make && ./m",
      "make clean",
      't=$(mktemp -d) && tar cf "$t/a.tar" m.c && mkdir out && tar xf "$t/a.tar" -C out && rm -r "$t"',
      `redis-server --port $PORT --bind 127.0.0.1 >/dev/null & until ${REDIS} set k v; do sleep 0.05; done; ${REDIS} shutdown save; wait $!`,
      `redis-server --port $PORT --bind 127.0.0.1 >/dev/null & until ${REDIS} get k | grep -x v > k; do sleep 0.05; done; ${REDIS} shutdown; wait $!`,
    ],
  },
};

/** Git's own state is compared by asking git. The others hold times and hashes of paths. */
const UNLISTED = /(^|\/)(\.git\/(?!hooks\/)|target\/)/;
const UNREAD = /\.(pyc|rdb)$|\.modules\.yaml$|\.pnpm-workspace-state|RECORD$/;
const GIT_STATE =
  "git status --porcelain --branch; git config --local -l | sort; git log --all --format='%T %s %D'; git ls-files -v; git stash list; git worktree list --porcelain | grep -v ^HEAD";

let registries: Awaited<ReturnType<typeof startRegistries>>;
beforeAll(async () => {
  registries = await startRegistries();
});
afterAll(() => registries.close());

async function twin({ setUp, folder = "" }: Scenario, access: string) {
  let root = "/";
  const world = await repositoryApp(setUp, {
    home: registries.home,
    env: { ...TOOLS.env, PORT: String(await freePort()) },
    settings: { access, "sandbox.readable": TOOLS.readable },
    ports: { workspace: { folders: () => [root], trusted: () => true } },
  });
  root = join(world.workspace, folder);
  world.chat = world.app.chats.create({ cwd: root });
  const plain = (text: string): string => text.replaceAll(world.base, "BASE");
  function describeFile(path: string, isLink: boolean): string {
    if (isLink) return `-> ${plain(readlinkSync(path))}`;
    if (!statSync(path).isFile() || UNREAD.test(path)) return "";
    const hash = createHash("sha1").update(plain(readFileSync(path, "latin1")));
    return `${statSync(path).mode & 0o100 ? "x" : "-"} ${hash.digest("hex")}`;
  }
  return {
    asked: world.answerApprovals("always"),
    async run(command: string, writable?: string[]) {
      const text = await world.shell(command, { writable });
      const entries = readdirSync(world.workspace, { recursive: true, withFileTypes: true })
        .map((entry) => ({ entry, path: join(entry.parentPath, entry.name) }))
        .filter(({ path }) => !UNLISTED.test(path));
      const tree = entries.map(
        ({ entry, path }) => `${relative(world.workspace, path)} ${describeFile(path, entry.isSymbolicLink())}`,
      );
      const git = plain(world.outside(`cd '${root}'; set +e; { ${GIT_STATE}; } 2>/dev/null; true`));
      return { text, state: { status: text.split("\n")[0], tree: tree.sort(), git } };
    },
  };
}

test("there are at least 60 commands", () => {
  expect(Object.values(SCENARIOS).flatMap(({ steps }) => steps).length).toBeGreaterThanOrEqual(60);
});

test.for(Object.entries(SCENARIOS))("%s", { timeout: 180_000 }, async ([, scenario]) => {
  const [confined, free] = [await twin(scenario, "workspace-write"), await twin(scenario, "danger-full-access")];
  for (const step of scenario.steps) {
    const [command, { fails = false, asks = 0, writable = undefined }] = typeof step === "string" ? [step, {}] : step;
    const [inside, outside] = await Promise.all([confined.run(command, writable), free.run(command)]);
    const shown = `${command}\n${inside.text}\n--- outside:\n${outside.text}`;
    expect(outside.state.status === "exit 0", shown).toBe(!fails);
    expect(inside.state, shown).toEqual(outside.state);
    expect(
      confined.asked.splice(0).map(({ title }) => title),
      shown,
    ).toHaveLength(asks);
    expect(inside.text, shown).not.toMatch(/The sandbox (?!held)/);
  }
});
