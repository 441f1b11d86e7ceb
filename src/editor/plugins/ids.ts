/** Not declared, since only we call it. Activation and the features are separate bundles and share no state. */
export const SYNC_COMMANDS = "_outrigger.plugins.syncCommands";
export const RUN_COMMAND = "outrigger.plugins.run";

/** The context key that has this window's plugin commands, each between commas. Any other's palette entry is hidden. */
export const AVAILABLE_COMMANDS = "outrigger.pluginCommands";

/** In the workspace's state: the folders of its own plugins that the user has been told of. */
export const ANNOUNCED = "plugins.announced";
