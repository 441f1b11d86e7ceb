import { OutriggerError } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";

export interface KeyModes {
  applicationCursorKeysMode: boolean;
  applicationKeypadMode: boolean;
  bracketedPasteMode: boolean;
}

const table = <T>(entries: Record<string, T>): ReadonlyMap<string, T> => new Map(Object.entries(entries));

const ALIASES = table({
  return: "enter",
  esc: "escape",
  bspace: "backspace",
  del: "delete",
  dc: "delete",
  ins: "insert",
  ic: "insert",
  pgup: "pageup",
  ppage: "pageup",
  pgdn: "pagedown",
  npage: "pagedown",
});
const CHARACTERS = table({ enter: "\r", tab: "\t", escape: "\x1b", space: " ", backspace: "\x7f", btab: "\x1b[Z" });
const CURSOR = table({ up: "A", down: "B", right: "C", left: "D", home: "H", end: "F" });
const FIRST_FUNCTIONS = table({ f1: "P", f2: "Q", f3: "R", f4: "S" });
const NUMBERED = table({
  ...{ insert: 2, delete: 3, pageup: 5, pagedown: 6 },
  ...{ f5: 15, f6: 17, f7: 18, f8: 19, f9: 20, f10: 21, f11: 23, f12: 24 },
});
const MODIFIER = /^(c|ctrl|control|m|a|alt|meta|s|shift)[-+](?=.)/is;

/** What xterm sends for one key, such as `Up`, `C-c`, `Ctrl+Shift+Left`, `KP1` or `x`. */
export function encodeKey(key: string, modes: KeyModes): string {
  let base = /^\^.$/.test(key) ? `C-${key[1]}` : key;
  let [shift, alt, ctrl] = [false, false, false];
  for (let match = MODIFIER.exec(base); match; match = MODIFIER.exec(base)) {
    const letter = match[0][0]?.toLowerCase();
    if (letter === "c") ctrl = true;
    else if (letter === "s") shift = true;
    else alt = true;
    base = base.slice(match[0].length);
  }
  const lower = base.toLowerCase().replace(/^arrow(?=.)/, "");
  const name = ALIASES.get(lower) ?? lower;
  const modifiers = 1 + Number(shift) + 2 * Number(alt) + 4 * Number(ctrl);

  const final = CURSOR.get(name) ?? FIRST_FUNCTIONS.get(name);
  if (final && modifiers > 1) return `\x1b[1;${modifiers}${final}`;
  if (final) return CURSOR.has(name) && !modes.applicationCursorKeysMode ? `\x1b[${final}` : `\x1bO${final}`;
  const number = NUMBERED.get(name);
  if (number) return modifiers > 1 ? `\x1b[${number};${modifiers}~` : `\x1b[${number}~`;
  const keypad = name === "kpenter" ? "\r" : /^kp([\d*+./-])$/.exec(name)?.[1];
  if (keypad) return modes.applicationKeypadMode ? `\x1bO${String.fromCharCode(keypad.charCodeAt(0) + 64)}` : keypad;

  let text = CHARACTERS.get(shift && name === "tab" ? "btab" : name);
  if (text === undefined && [...base].length === 1) text = shift ? base.toUpperCase() : base;
  if (text !== undefined && ctrl) text = withControl(text);
  if (text === undefined) {
    throw new OutriggerError(
      "bad-key",
      `"${oneLine(key, 40)}" is not a key. Use one character or a name such as Enter, Escape, Tab, Backspace, Up, ` +
        "PageDown or F5, after any of C-, M- and S-. Put plain text in literal. Nothing was sent.",
    );
  }
  return alt ? `\x1b${text}` : text;
}

function withControl(character: string): string | undefined {
  if (/^[a-z@[\\\]^_ ]$/i.test(character)) return String.fromCharCode(character.charCodeAt(0) & 0x1f);
  if (/^[\r\t\x1b]/.test(character)) return character;
  return table({ "?": "\x7f", "/": "\x1f", "\x7f": "\b" }).get(character);
}

export function encodeHex(groups: readonly string[]): Buffer {
  const digits = groups
    .flatMap((group) => group.split(/[\s,]+/))
    .filter(Boolean)
    .map((group) => group.replace(/^0x/i, "").replace(/^.$/, "0$&"));
  const wrong = digits.find((group) => group.length % 2 !== 0 || !/^[\da-f]+$/i.test(group));
  if (wrong !== undefined) {
    throw new OutriggerError("bad-key", `"${oneLine(wrong, 40)}" is not a byte in hex, such as 1b. Nothing was sent.`);
  }
  return Buffer.from(digits.join(""), "hex");
}

/** As a terminal pastes: Enter for each line end, and between brackets that the text itself cannot close. */
export function encodePaste(text: string, bracketed: boolean): string {
  const typed = text.replace(/\r?\n/g, "\r");
  return bracketed ? `\x1b[200~${typed.replaceAll("\x1b", "\u241b")}\x1b[201~` : typed;
}
