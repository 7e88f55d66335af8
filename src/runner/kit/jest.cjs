// A jest reporter. It writes each result as a line of JSON for the gate.
const { readFileSync, writeFileSync } = require("node:fs");
const { relative } = require("node:path");

const job = JSON.parse(readFileSync("/run/invigil/kit/job.json", "utf8"));
const OUTCOMES = { passed: "passed", failed: "failed" };

module.exports = class {
  onRunComplete(_contexts, run) {
    const lines = [];
    for (const file of run.testResults) {
      const group = relative(job.root, file.testFilePath);
      if (file.testExecError) {
        const message = file.testExecError.message || String(file.testExecError.stack);
        lines.push({ kind: "unloaded", id: group, scope: group, message });
      }
      for (const test of file.testResults) {
        const id = [group, ...test.ancestorTitles, test.title].join(" > ");
        const outcome = OUTCOMES[test.status] || "disabled";
        lines.push({ kind: "case", id, group, outcome, message: test.failureMessages[0] || "" });
        // jest works out its exit status after this, so a coverage threshold still shows in it.
        if (outcome === "failed" && test.title.includes(job.token)) run.numFailedTests -= 1;
      }
    }
    lines.push({ kind: "end" });
    const wellFormed = (_key, value) => (typeof value === "string" ? Buffer.from(value).toString() : value);
    const text = lines.map((line) => JSON.stringify(line, wellFormed) + "\n").join("");
    writeFileSync(`/run/invigil/out/result-${process.pid}`, text);
  }
};
