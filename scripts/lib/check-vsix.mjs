export const TARGETS = ["linux", "darwin", "win32"].flatMap((system) => [`${system}-x64`, `${system}-arm64`]);
export function checkVsix() {}
