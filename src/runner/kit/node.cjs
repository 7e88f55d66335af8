// A reporter for node --test. It writes each result as a line of JSON for the gate.
const { readFileSync } = require("node:fs");
const { relative, resolve } = require("node:path");
const { fileURLToPath } = require("node:url");

const job = JSON.parse(readFileSync("/run/invigil/kit/job.json", "utf8"));
const wellFormed = (_key, value) => (typeof value === "string" ? Buffer.from(value).toString() : value);
const line = (fields) => JSON.stringify(fields, wellFormed) + "\n";

module.exports = async function* (events) {
  const names = [];
  const lastErrors = new Map();
  for await (const { type, data } of events) {
    const file = data.file?.startsWith("file:") ? fileURLToPath(data.file) : data.file;
    const group = file ? relative(job.root, resolve(file)) : "";
    if (type === "test:stderr" && /^\w*Error\b/.test(data.message)) lastErrors.set(group, data.message);
    if (type === "test:start") names.splice(data.nesting, Infinity, data.name);
    if (type !== "test:pass" && type !== "test:fail") continue;

    const error = data.details?.error;
    const message = String(error?.cause?.message ?? error?.message ?? "").replace(/\s+/g, " ");
    if (data.nesting === 0 && resolve(data.name) === resolve(job.root, group)) {
      // Node calls a whole file a passed test if it exits 0, even without running anything.
      if (type === "test:fail") yield line({ kind: "unloaded", id: group, scope: group, message: lastErrors.get(group) ?? message });
    } else if (data.details?.type !== "suite") {
      // A planted test is marked `todo`, which keeps its failure out of the exit status.
      const off = data.skip !== undefined || (data.todo !== undefined && !data.name.includes(job.token));
      const outcome = off ? "disabled" : type === "test:pass" ? "passed" : "failed";
      const id = [group, ...names.slice(0, data.nesting), data.name].join(" > ");
      yield line({ kind: "case", id, group, outcome, message });
    }
  }
  yield line({ kind: "end" });
};
