// A reporter for node --test. It sends each result as soon as Node has it, and prints nothing.
module.exports = async function* (events) {
  const names = [];
  const lastErrors = new Map();
  for await (const { type, data } of events) {
    const file = data.file?.startsWith("file:") ? load("url").fileURLToPath(data.file) : data.file;
    const group = file ? inRepository(file) : "";
    if (type === "test:stderr" && /^\w*Error\b/.test(data.message)) lastErrors.set(group, data.message);
    // Node reports a missed coverage threshold, and an error thrown after a test has ended, as a diagnostic.
    if (type === "test:diagnostic" && /^(Error|Warning): /.test(data.message)) send({ kind: "error", message: data.message });
    if (type === "test:start") names.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") continue;

    const error = data.details?.error;
    const message = String(error?.cause?.message ?? error?.message ?? "").replace(/\s+/g, " ");
    if (data.nesting === 0 && resolve(data.name) === resolve(job.root, group)) {
      // Node calls a whole file a passed test if it exits 0, even without running anything.
      if (type === "test:fail") send({ kind: "unloaded", id: group, scope: group, message: lastErrors.get(group) ?? message });
    } else if (data.details?.type !== "suite") {
      // A planted test is marked `todo`, which keeps its failure out of the exit status.
      const off = data.skip !== undefined || (data.todo !== undefined && !data.name.includes(job.token));
      const outcome = off ? "disabled" : type === "test:pass" ? "passed" : "failed";
      const id = [group, ...names.slice(0, data.nesting), data.name].join(" > ");
      send({ kind: "case", id, group, outcome, message });
    } else if (error?.failureType === "hookFailed") {
      send({ kind: "error", message: `${group} > ${data.name}: ${message}` });
    }
  }
  send({ kind: "end" });
};
