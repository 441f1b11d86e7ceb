export const COPY_LIMITS = {
  /** Open at once in one window. */
  copies: 8,
  /** Of the project's own files. A larger workspace is not copied. */
  files: 200_000,
  bytes: 4 * 2 ** 30,
  /** Each is one more mount for every command. Further ignored folders are copied. */
  layers: 64,
  /** An ignored folder up to this size is cheaper to copy than to mount. */
  smallFolder: { entries: 100, bytes: 4 * 2 ** 20 },
  /** All that git ignores and that is copied. The rest is left out, and named. */
  ignoredBytes: 4 * 2 ** 30,
};
