export const CHAT_VIEW = "outrigger.chat";
export const SIDE_CHAT_PANEL = "outrigger.sideChat";
