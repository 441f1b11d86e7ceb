const { connect } = require("node:net");
const { createInterface } = require("node:readline");
const vscode = require("vscode");

exports.activate = () => {
  const socket = connect(process.env.OUTRIGGER_TEST_DRIVER).on("error", () => {});
  createInterface(socket)
    .on("error", () => {})
    .on("line", async (line) => {
      const { id, source, args } = JSON.parse(line);
      try {
        const value = await new Function("require", `return (${source})`)(require)(vscode, ...args);
        socket.write(`${JSON.stringify({ id, value })}\n`);
      } catch (error) {
        socket.write(`${JSON.stringify({ id, error: String(error?.message ?? error) })}\n`);
      }
    });
};
