// What a side chat is about to send back, while the user edits it.
import { signal } from "@preact/signals";
import { complain, complaint, request, save, saved } from "./host.ts";

/** `undefined` while the editor for it is closed. */
export const finding = signal(saved().finding);
export const findingState = signal<"editing" | "drafting" | "sending">("editing");
let drafts = 0;

/** The user's own words win over a summary that is still being drafted. */
export function editFinding(text: string | undefined): void {
  if (findingState.value === "drafting") {
    drafts++;
    request("cancelFinding", {}).catch(complain);
  }
  findingState.value = "editing";
  finding.value = text;
  save({ finding: text });
}

export async function draftFinding(): Promise<void> {
  editFinding("");
  complaint.value = "";
  findingState.value = "drafting";
  const own = ++drafts;
  const text = await request("draftFinding", {}).catch((error) => (own === drafts ? complain(error) : undefined));
  if (own !== drafts) return;
  findingState.value = "editing";
  editFinding(text ?? "");
}

export async function sendFinding(): Promise<void> {
  const text = finding.value;
  if (!text?.trim() || findingState.value !== "editing") return;
  findingState.value = "sending";
  complaint.value = "";
  // A reload before the reply must not offer it a second time.
  save({ finding: undefined });
  editFinding(
    await request("sendBack", { text }).then(
      () => undefined,
      (error) => complain(error) ?? text,
    ),
  );
}
