// Apart from the schemas, so that the webview can check these without bundling a validator.
export const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"] as const;
export const MAX_IMAGES = 10;
/** Five megabytes once encoded, which is the strictest provider's limit. */
export const MAX_IMAGE_BYTES = 3_750_000;
/** The events in one page of a view. */
export const PAGE_EVENTS = 120;
/** Marks a finding for the model. Views have their own label. */
export const FINDING_HEADING = "From a side chat, sent by the user:\n\n";
/** Stands for the Enter key in text that is typed ahead of its message box. */
export const ENTER = "\u23ce";
/** How the failure begins that setting up any model mends. */
export const NO_MODEL_YET = "No model is set up yet.";
