// Reads a path from each line of stdin, and answers with a line of JSON: the Khronos validator's errors.
const fs = require("node:fs");
const path = require("node:path");
const readline = require("node:readline");
const validator = require("gltf-validator");

(async () => {
  for await (const file of readline.createInterface({ input: process.stdin })) {
    const report = await validator.validateBytes(new Uint8Array(fs.readFileSync(file)), {
      maxIssues: 0,
      externalResourceFunction: async (uri) =>
        new Uint8Array(fs.readFileSync(path.join(path.dirname(file), decodeURIComponent(uri)))),
    });
    console.log(JSON.stringify(report.issues.messages.filter((message) => message.severity === 0)));
  }
})();
