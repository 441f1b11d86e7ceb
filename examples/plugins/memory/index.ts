import { onSessionStart, type PluginDefinition } from "outrigger";
import { formatNotes, Notes } from "./notes.ts";

export function setup(): PluginDefinition {
  return {
    id: "memory",
    name: "Memory",
    version: "1.0.0",
    status: "ok",
    description: "Notes about each project that the agent keeps from chat to chat.",
    init(api) {
      const notesOf = (project = api.workspaceFs.root): Notes => new Notes(api.fs, project);

      onSessionStart(async ({ cwd, prompt }) => {
        const notes = await notesOf(cwd).list();
        if (notes.length > 0)
          prompt.push(`Notes that you kept in earlier chats about this project:\n${formatNotes(notes)}`);
      });

      api.registerAgentTool({
        name: "remember",
        introduction: {
          content: "Keeps one lasting fact about this project, or a preference of the user, for later chats.",
          params: { note: "One sentence that makes sense by itself. Never a password or key." },
        },
        async call({ note }) {
          const { id } = await notesOf().add(String(note));
          return { success: true, data: { id }, content: `Remembered as ${id}.` };
        },
      });

      api.registerAgentTool({
        name: "forget",
        introduction: { content: "Deletes a note that is no longer true.", params: { id: "The note's id" } },
        async call({ id }) {
          if (await notesOf().forget(String(id))) return { success: true, data: { id }, content: "Forgotten." };
          return { success: false, data: { error: `There is no note ${id}.` } };
        },
      });

      api.registerCommand({
        name: "show",
        summary: "Show Notes",
        async run({ output }) {
          output.print(formatNotes(await notesOf().list()) || "No notes yet. Ask the agent to remember something.");
        },
      });

      api.registerCommand({
        name: "forget",
        summary: "Forget a Note",
        usage: "forget <id>",
        async run({ argv: [id = ""], output }) {
          const forgotten = await notesOf().forget(id);
          if (forgotten) output.print("Forgotten.");
          else output.error('Give the id that "Show Notes" lists, through "Run Plugin Command…".');
          return forgotten ? 0 : 1;
        },
      });
    },
  };
}
