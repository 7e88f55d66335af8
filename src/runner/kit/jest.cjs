// A jest reporter. It sends each file's results as soon as jest has them.
const PROBE = "/run/invigil/kit/jest_probe.cjs";
const OUTCOMES = { passed: "passed", failed: "failed" };

module.exports = class {
  planted = 0;

  onTestStart({ context }) {
    // On the command line, this option would replace the project's own list.
    const { setupFilesAfterEnv: files, transformIgnorePatterns: untransformed } = context.config;
    if (![files, untransformed].every((list) => Array.isArray(list) && !Object.isFrozen(list))) return;
    if (files.includes(PROBE)) return;
    files.unshift(PROBE);
    // Babel might add imports to it, which would not resolve from outside the project.
    untransformed.push(`^${PROBE}$`);
  }

  onTestResult(_test, file) {
    const group = inRepository(file.testFilePath);
    if (file.testExecError) {
      const message = file.testExecError.message || String(file.testExecError.stack);
      send({ kind: "unloaded", id: group, scope: group, message });
    }
    for (const test of file.testResults) {
      const id = [group, ...test.ancestorTitles, test.title].join(" > ");
      const outcome = OUTCOMES[test.status] || "disabled";
      // A matcher gives what it expected and received on later lines, before the stack.
      const message = (test.failureMessages[0] || "").split(/\n\s+at /)[0].replace(/\s+/g, " ");
      send({ kind: "case", id, group, outcome, message });
      if (outcome === "failed" && test.title.includes(job.token)) this.planted += 1;
    }
  }

  onRunComplete(_contexts, run) {
    // jest works out its exit status after this, so a coverage threshold still shows in it.
    run.numFailedTests -= this.planted;
    send({ kind: "end" });
  }
};
