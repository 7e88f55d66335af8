// A vitest reporter. It sends each file's results as soon as vitest has them, from version 3 on.
const PROBE = "/run/invigil/kit/vitest_probe.mjs";
const OUTCOMES = { pass: "passed", fail: "failed" };

function* testsIn(task, names) {
  for (const inner of task.tasks) {
    const path = [...names, inner.name].filter(Boolean);
    yield* inner.tasks ? testsIn(inner, path) : [[inner, path.join(" > ")]];
  }
}

const describe = (error) => String(error?.stack || error?.message || error || "");
const sendError = (error) => send({ kind: "error", message: describe(error) });

/** The errors of the hooks of each `describe` block. */
const hookErrors = (task) => task.tasks.filter((inner) => inner.tasks).flatMap((suite) => [...(suite.result?.errors ?? []), ...hookErrors(suite)]);

export default class {
  sent = new WeakSet();
  hasEnded = false;

  onInit(vitest) {
    this.vitest = vitest;
    this.addProbe();
  }

  // Older versions load a workspace's projects only after `onInit`.
  onPathsCollected() {
    this.addProbe();
  }

  addProbe() {
    for (const project of this.vitest.projects ?? []) {
      const { setupFiles, browser } = project.config;
      // For an environment such as jsdom, Vite loads only the files on this list.
      const allowed = (project.vite ?? project.server)?.config.server.fs.allow;
      if (!allowed || browser?.enabled || setupFiles.includes(PROBE)) continue;
      allowed.push(PROBE);
      setupFiles.unshift(PROBE);
    }
  }

  sendFile(file) {
    if (!file || this.sent.has(file)) return;
    this.sent.add(file);
    const group = inRepository(file.filepath);
    const tests = [...testsIn(file, [group])];
    const message = file.result?.errors?.[0]?.message ?? "";
    if (file.result?.state === "fail" && (tests.length === 0 || message)) {
      send({ kind: "unloaded", id: group, scope: group, message });
    }
    for (const [{ result }, id] of tests) {
      const outcome = OUTCOMES[result?.state] ?? "disabled";
      send({ kind: "case", id, group, outcome, message: describe(result?.errors?.[0]) });
    }
    hookErrors(file).forEach(sendError);
  }

  onTestModuleEnd(module) {
    this.sendFile(module.task);
  }

  onTestRunEnd(modules, unhandled) {
    if (modules.every((module) => module.task)) this.onFinished(modules.map((module) => module.task), unhandled);
  }

  onFinished(files = [], unhandled = []) {
    if (this.hasEnded) return;
    this.hasEnded = true;
    files.forEach((file) => this.sendFile(file));
    unhandled.forEach(sendError);
    send({ kind: "end" });
  }
}
