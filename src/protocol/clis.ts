export interface Cli {
  id: string;
  name: string;
  executable: string;
  npmPackage: string;
  /** Empty when the CLI asks by itself. */
  login: readonly string[];
}

const cli = (id: string, name: string, executable: string, npmPackage: string, ...login: string[]): Cli => ({
  id,
  name,
  executable,
  npmPackage,
  login,
});

/** With the user's shell, the only programs that a tab starts. A test holds package.json and the manual to it. */
export const CLIS: readonly Cli[] = [
  cli("codex", "Codex", "codex", "@openai/codex", "login"),
  cli("claude-code", "Claude Code", "claude", "@anthropic-ai/claude-code", "auth", "login"),
  cli("kimi-code", "Kimi Code", "kimi", "@moonshot-ai/kimi-code", "login"),
  cli("minimax-code", "MiniMax Code", "mcode", "@minimax-ai/code", "login"),
  cli("mimo-code", "MiMo Code", "mimo", "@mimo-ai/cli", "auth", "login"),
  cli("grok-build", "Grok Build", "grok", "@xai-official/grok", "login"),
  cli("gemini", "Gemini CLI", "gemini", "@google/gemini-cli"),
];

export const TARGETS: readonly string[] = ["shell", ...CLIS.map(({ id }) => id)];
export const LAUNCH_MODES = ["interactive", "login"] as const;
export type LaunchMode = (typeof LAUNCH_MODES)[number];
