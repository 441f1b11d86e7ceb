// A chat's webview frame, as a user works it.
export const messageBox = (frame) => frame.getByRole("textbox", { name: "Message" });

export const answer = (frame, text: string | RegExp) => frame.locator(".message.answer", { hasText: text }).waitFor();

export async function say(frame, text: string) {
  await messageBox(frame).fill(text);
  await messageBox(frame).press("Enter");
}
