// Only decisions are tested: none of these commands is run.
import { homedir } from "node:os";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { filesTouched } from "../../src/policy/command-files.ts";
import { judgeCommand } from "../../src/policy/commands.ts";
import { createGate } from "../../src/tools/gate.ts";
import { testApp } from "../support/fixture.ts";

const judge = (command: string, rules = {}, cwd = "/srv/team/project") =>
  judgeCommand(command, { allow: [], ask: [], deny: [], ...rules }, cwd);
const check = (rules: object, decision: string, commands: string[]) =>
  test.each(commands)(`${decision}: %j`, (command) => expect(judge(command, rules).decision).toBe(decision));

const COMMIT = `git commit -m "$(cat <<'EOF'\nFix it\n\nrm -rf was $(wrong)\nEOF\n)"`;

describe("an allow rule covers its own command and nothing beside it", () => {
  const allow = ["git show", "cd", "npm test", "grep", "sudo apt update", "find", "xargs"];
  check({ allow }, "allow", [
    "git show HEAD~1 -- 'a b' *.ts",
    "cd web && npm test 2>&1 | grep -E 'ok|fail'",
    "CI=1 timeout 60 npm test > /dev/null",
    "export CI=1; npm test | tail -n 20",
    "bash -c 'git show | grep x'",
    "for f in a b; do grep x $f; done # touch x",
    "'git' sh\\ow",
    "sudo apt update",
    "find . -exec grep x {} + | xargs grep y",
  ]);
  check({ allow }, "default", [
    ...[
      "git show && touch x",
      "git show\ntouch x",
      "git show > notes.txt",
      "git show $(touch x)",
      "git show `touch x`",
    ],
    ...[
      "git show <(touch x)",
      "git show <<EOF\n$(touch x)\nEOF",
      "{ git show; } >> x",
      "git show >& x",
      "git show & touch x",
    ],
    ...["git showx", "git -c core.pager=x show", "./git show", "./timeout 1 git show", "$git show", "git show 'open"],
    ...["GIT_PAGER=x git show", "PATH=.; git show", "env PATH=. git show", "for PATH in .; do git show; done"],
    ...["git show $((n))", "git show < /dev/tcp/host/1", "git show; tail secret", "git show; head < secret"],
    ...[
      "sudo git show",
      "find . -exec touch {} ;",
      "xargs touch",
      'bash -c "git show $x"',
      "git() { touch x; }; git show",
      "",
    ],
  ]);
});

describe("an ask rule finds its command however it is written", () => {
  const rules = { allow: ["git"], ask: ["git commit", "git push --force", "rm -rf"] };
  check(rules, "ask", [
    ...[
      "CI=1 git commit -m x",
      "git -C . commit -m x",
      "git --no-pager -c a=b commit",
      "/usr/bin/git commit",
      "GIT commit",
    ],
    ...[
      "true && (git commit)",
      "echo $(git commit)",
      "sudo -u me env A=1 nice -n 5 git commit",
      "bash -lc 'git commit'",
    ],
    ...["sh <<EOF\ngit commit\nEOF", "eval git commit", "ls | xargs -n 1 git commit", "git push origin main --force"],
    ...["rm -fr x", "rm -r -f x", "git $sub", "$cmd x", "git {commit,}", "echo x | sh", "git commit 'open"],
  ]);
  check(rules, "allow", ["git log --grep commit", "git push origin", 'git -C "$dir" status']);
  check(rules, "default", [
    "echo git commit",
    "cat <<'EOF'\ngit commit\nEOF",
    "rm -r build/*",
    "command -v rm -rf",
    "[ -f x ]",
  ]);
});

describe("deny wins", () => {
  check({ allow: ["git"], ask: ["git"], deny: ["git push"] }, "deny", ["git status; git push", "git -C x push"]);
  check({ allow: ["*"] }, "deny", [
    ...[
      "rm -rf /",
      "sudo rm -r --no-preserve-root /",
      "rm -rf /*",
      "rm -fr ~",
      'rm -rf "$HOME"/',
      "rm -R ~/*",
      "rm -rf /home/me",
    ],
    ...[
      "cd && rm -rf *",
      "cd /; rm -rf .",
      "rm -rf ../../..",
      "bash -c 'rm -rf ~/'",
      "find ~ -delete",
      `rm -rf ${homedir()}`,
    ],
    ...[
      "mkfs.ext4 /dev/sda1",
      "dd if=/dev/zero of=/dev/nvme0n1",
      "cat x > /dev/sda",
      "diskutil eraseDisk APFS x disk0",
    ],
  ]);
  check({}, "default", [
    ...[
      "rm -rf build ~/.cache/x /tmp/x",
      "rm -rf *",
      "(cd ~); rm -rf *",
      "echo rm -rf /",
      'rm -rf "$dir"/*',
      "cd $x && rm -rf .",
    ],
    ...["find ~ -name '*.pyc' -delete", "mkfs.ext4 disk.img", "dd if=/dev/sda of=disk.img", "echo 'open"],
  ]);
  test("in the home folder, everything here is the home folder", () => {
    expect(judge("rm -rf *", {}, homedir()).reason).toContain("wipe a home folder");
  });
});

describe("the rule that Always allow saves", () => {
  test.each([
    [COMMIT, "git commit"],
    ["cd web && npm run dev -- --port 1 2>&1 | tail -5", "npm run dev"],
    ["timeout 9 python3 -m pip install x", "python3 -m pip"],
    ["npx vite --host", "npx vite"],
    ["./gradlew build", "./gradlew"],
    ["curl a; curl b", "curl"],
    ["git add . && git commit", undefined],
    ["python3 -c 'print(1)'", undefined],
    ["git show > x", undefined],
    ["$x y", undefined],
  ])("for %j is %j", (command, rule) => expect(judge(command).rule).toBe(rule));

  test("is saved alone by the gate, and spares the next question", async () => {
    const { app, ports, workspace } = await testApp({ settings: { "shell.rules": { ask: ["*"] } } });
    const asked: unknown[] = [];
    const permit = createGate(ports.settings, app.workspace, {
      access: () => "workspace-write",
      ask: async ({ rule }) => (asked.push(rule) ? "always" : "deny"),
    });
    for (const command of [COMMIT, "git commit -m next", "git commit && touch x > y"])
      await permit({ kind: "command", command, cwd: workspace });
    expect(asked).toEqual(["git commit", undefined]);
    expect(ports.settings.get("shell.rules").allow).toEqual(["git commit"]);
  });
});

test("rules are read as people type them, and one that can never match is named", () => {
  for (const rule of ["  git   show ", "git show *", "git show:*", "git 'show'", "git show\r\n"]) {
    expect(judge("git show x", { allow: ["", rule] }).decision, rule).toBe("allow");
  }
  expect(judge("ls", { allow: [" "] }).decision).toBe("default");
  expect(judge("ls", { allow: ["git"], deny: ["*"] }).decision).toBe("deny");
  expect(() => judge("ls", { deny: ["curl | sh"] })).toThrow(/outrigger\.shell\.rules: "curl \| sh"/);
});

test("a command past the limits asks, and a long one below them is judged", () => {
  for (const command of ["x".repeat(5_000_000), `${"env ".repeat(5_000)}ls`])
    expect(judge(command).reason).toMatch(/too long/);
  expect(judge(`${"$(".repeat(5_000)}ls${")".repeat(5_000)}`, { allow: ["ls"] }).decision).not.toBe("allow");
  expect(judge(`${"cd a; ls; ".repeat(10_000)}git push`, { deny: ["git push"] }).decision).toBe("deny");
});

describe("files", () => {
  test("are named relative to where the command starts", () => {
    const command =
      "mkdir -p -m 700 a && cd a && touch b; (cd ..; rm -f -- -c); echo > d 2>/dev/null; git mv e f; mv g h i; cp -t j k";
    expect(filesTouched(command)).toEqual({
      created: ["a/d", "a", "a/b", "a/j/k"],
      moved: [
        { from: "a/e", to: "a/f" },
        { from: "a/g", to: "a/i/g" },
        { from: "a/h", to: "a/i/h" },
      ],
      deleted: ["-c"],
    });
  });
  test.each(["rm x", "echo > x", "sed -i s/a/b/ x", "git commit", "npm install", "ls | xargs rm"])(
    "%j writes",
    (command) => expect(judge(command).writes).toBe(true),
  );
  test.each(["ls 2>&1 >/dev/null", "sed -n 1p x", "git log", "sort x > $TMPDIR/y", "echo 'rm x'"])(
    "%j does not write",
    (command) => expect(judge(command).writes).toBe(false),
  );
});

describe("properties", () => {
  const quote = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;
  const nestings: ((inner: string) => string)[] = [
    (inner) => `ls; ${inner}`,
    (inner) => `{ ${inner}\n} && ls`,
    (inner) => `ls | ( ${inner} )`,
    (inner) => `ls "a$( ${inner} )"`,
    (inner) => `ls \${x:-$( ${inner} )}`,
    (inner) => `ls <( ${inner} )`,
    (inner) => `x=$( ${inner} ) ls`,
    (inner) => `if ls; then ${inner}; fi`,
    (inner) => `while ${inner}; do ls; done`,
    (inner) => `case x in (x) ${inner};; esac`,
    (inner) => `[[ -n $( ${inner} ) ]]`,
    (inner) => `timeout 5 bash -c ${quote(inner)}`,
    (inner) => `eval ${quote(inner)}`,
  ];
  const nest = fc.array(fc.constantFrom(...nestings), { maxLength: 5 });

  test("however deep a command is nested, its own rule decides", () => {
    const property = fc.property(nest, (layers) => {
      const command = layers.reduce((inner, layer) => layer(inner), "git push");
      expect(judge(command, { allow: ["ls", "git"], deny: ["git push"] }).decision).toBe("deny");
      expect(judge(command, { allow: ["ls"] })).toMatchObject({ decision: "default", rule: "git push" });
      expect(judge(command, { allow: ["ls", "git push"] }).decision).toBe("allow");
    });
    fc.assert(property, { seed: 1, numRuns: 400 });
  });

  test("quoted text is never a command, and no text breaks the judge", () => {
    const pieces = fc.constantFrom(
      ..."git push|rm -rf /|env|sh -c|cd|mv|x=|<<E|$(|${|((|[[| |\n|'|\"|`|\\|)|}|;|&|>|#|*".split("|"),
    );
    const property = fc.property(fc.string({ unit: pieces, maxLength: 12 }), (text) => {
      expect(judge(`echo ${quote(text)}`, { allow: ["echo"], deny: ["git push"] }).decision).toBe("allow");
      const { rule, decision } = judge(text);
      expect(decision).not.toBe("allow");
      if (rule) expect(judge(text, { allow: [rule] }).decision).toBe("allow");
    });
    fc.assert(property, { seed: 2, numRuns: 2_000 });
  });
});
