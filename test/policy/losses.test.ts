// Only decisions are tested, but for the last test, whose command is declined.
import { expect, test } from "vitest";
import { judgeCommand } from "../../src/policy/commands.ts";
import { testApp } from "../support/fixture.ts";

const judge = (command: string, rules = {}) =>
  judgeCommand(command, { allow: [], ask: [], deny: [], ...rules }, "/srv/project");
const each = (text: string) => text.trim().split(/\s*(?:\n|·)\s*/);

const LOSSES = {
  "can overwrite commits on the remote": `
    git push -f · git push origin main --force · git push -uf origin x · git push --force-with-lease=main:abc
    git push --force-w · git push origin +main · git push origin "+$branch" · git push --mirror · git push -o ci.skip -f
    git -C "$dir" -c a=b --no-pager push -f · cd x && sudo /usr/bin/git push -f · bash -c 'git push -f' · GIT.EXE push -f
    git -c alias.p='push -f' p · git -c 'alias.p=!git push' p -f · gh repo sync --force`,
  "deletes branches or tags on the remote":
    "git push origin :old · git push -d origin old · git push --del o x · git push --prune",
  "discards stashed work":
    "git stash drop · git stash drop -q stash@{1} · git stash clear · git stash apply && git stash drop",
  "even if its commits are merged nowhere": `
    git branch -D x · git branch -df x · git branch --delete --force x · git branch x -f -d · git branch | xargs git branch -D`,
  "can replace another branch": "git branch -M a b · git branch --move --force a b",
  "deletes ignored folders": `
    git clean -x · git clean -fdx · git clean -d -X -f · git clean -e n -xf · git submodule foreach --recursive git clean -xfd
    git submodule foreach 'git reset --hard && git clean -xf'`,
  "nested repositories": "git clean -ffd · git clean -f --force",
  "another reference": "git update-ref -d refs/stash",
  "a worktree": "git worktree remove -f ../x",
  "recovering lost commits":
    "git reflog expire --expire=now --all · git reflog delete stash@{0} · git gc --prune=now · git prune",
  history: "git filter-branch --all · git filter-repo --path a · git-filter-repo --path a",
  "a repository":
    "rm -rf .git · rm -r sub/.git/ · cd .git && rm -fr objects · rm --recursive .git/* · gh repo delete x",
};

test.each(Object.entries(LOSSES).flatMap(([loss, commands]) => each(commands).map((command) => [command, loss])))(
  "%s asks and says why, also where git is allowed",
  (command, loss) => {
    for (const allow of [[], ["git", "git push", "git stash", "git clean", "git branch", "rm", "gh"]]) {
      const { decision, reason, rule } = judge(command, { allow });
      expect([decision, reason, rule]).toEqual(["ask", expect.stringContaining(loss), undefined]);
    }
  },
);

test.each(
  each(`
    git push · git push -u origin a:b · git push --follow-tags · git push -nf · git push --force --dry-run · git push -ofast
    git push --force-if-includes · git push --no-force-with-lease · git push origin : · git push --force --help
    git stash · git stash pop · git stash push -m drop · git stash -m clear · git branch -d x · git branch -M main
    git branch -Dr origin/x · git clean -fd · git clean -ndx · git clean -f -e x · git clean -fex · git clean -f -- -x
    git reset --hard · git checkout -f · git gc · git reflog · git worktree remove x · git remote prune origin
    git fetch --prune --force · git commit -m 'push -f' · git log --grep 'stash drop' · echo git push -f · git constructor
    rm .git/index.lock · rm -rf .github · rm -rf x.git.bak · rm -rf /tmp/clone/.git · git submodule foreach git pull`),
)("%s does not ask", (command) => expect(judge(command).decision).toBe("default"));

test("a rule that spells the loss out lifts the question for that loss alone, and a deny rule comes first", () => {
  const decide = (command: string, rules) => judge(command, rules).decision;
  const allow = ["git push --force-with-lease", "git stash drop"];
  expect(decide("git push --force-with-lease origin x && git stash drop", { allow })).toBe("allow");
  expect(decide("git stash drop; git stash clear", { allow })).toBe("ask");
  expect(decide("git push -f", { allow: ["*"] })).toBe("allow");
  expect(decide("git push -f", { deny: ["git push"] })).toBe("deny");
});

test.each(["workspace-write", "danger-full-access"])("with %s the user is asked, and no means no", async (access) => {
  const world = await testApp({ settings: { access }, files: { "sub/.git/HEAD": "kept" } });
  const requests = world.answerApprovals("deny");
  await world.callTool("shell", { command: "rm -rf sub/.git" });
  expect(requests.map(({ reasons }) => reasons)).toEqual([
    ["This command deletes a repository's commits, branches and stashes. A rewind cannot undo that."],
  ]);
  expect(world.read("sub/.git/HEAD")).toBe("kept");
});
