// Shared by the probes, which run in the tests' own process before any of the project's code.
const assert = load("assert");

// Counts the calls of Node's assertions that hold. A process that runs many files wraps them once.
function countAssertions() {
  const key = Symbol.for("invigil.assertions");
  if (assert[key]) return assert[key];
  const counter = { held: 0 };
  Object.defineProperty(assert, key, { value: counter });
  for (const owner of [assert, assert.strict]) {
    for (const [name, check] of Object.entries(owner)) {
      if (typeof check !== "function" || name === "strict" || !/^[a-z]/.test(name)) continue;
      owner[name] = function (...values) {
        const result = check.apply(this, values);
        counter.held += 1;
        return result;
      };
    }
  }
  load("module").syncBuiltinESMExports?.();
  return counter;
}

const counter = job.watch_assertions ? countAssertions() : { held: 0 };

// Notes the functions of each `[label, owner, names]`, or all that it has if there are no names.
// Returns a function that reports those which have been replaced since.
function guard(owners) {
  const { getOwnPropertyDescriptor, getOwnPropertyNames } = Object;
  const current = (owner, name) => {
    const found = getOwnPropertyDescriptor(owner, name);
    return found?.get ?? found?.value;
  };
  const noted = new Set();
  const shared = [
    ["assert", assert],
    ["assert.strict", assert.strict],
    ["Object", Object, ["is"]],
  ];
  for (const [label, owner, names] of [...shared, ...owners].filter(([, owner]) => owner)) {
    for (const name of names ?? getOwnPropertyNames(owner)) {
      const value = current(owner, name);
      if (typeof value === "function") noted.add({ label, owner, name, value });
    }
  }
  return () => {
    for (const entry of noted) {
      if (current(entry.owner, entry.name) === entry.value) continue;
      send({ kind: "altered", name: `${entry.label}.${entry.name}` });
      noted.delete(entry);
    }
  };
}

// Returns a function that tells the probes in the source which test is running, or "" if that is not
// known. The gate may name a module that must hear of it too. `tools` is what makes the tests' mocks.
function testNamer(file, tools) {
  const { INVIGIL_NODE_PRELOAD: path } = process.env;
  const listener = path && load("module")._load(path);
  if (listener) listener.attach(globalThis, file, tools);
  return (id) => {
    globalThis[Symbol.for("invigil.test")] = namesFiles ? ownFile || id.split(" > ")[0] : id;
    if (listener) listener.onTest(id);
  };
}

// The gate may ask only which file is running. One that loads its modules afresh is running from the start.
const namesFiles = "INVIGIL_NAME_FILES" in process.env;
let ownFile = "";
function nameOwnFile(file) {
  if (namesFiles) globalThis[Symbol.for("invigil.test")] = ownFile = file;
}

// Only a run with probes in the source has a use for the running test's name.
const hasProbes = existsSync("/run/invigil/hits");

// What jest and vitest have in common. `runner` has `expect` and the hooks, and `nameOf` gives the
// file and the name of the running test, or nothing if others run at the same time.
function watchExpect({ expect, afterAll, afterEach, beforeEach }, owners, nameOf) {
  const shared = globalThis[Symbol.for("$$jest-matchers-object")];
  const checkFunctions = guard([
    ["expect", expect],
    ["expect(…)", globalThis[Symbol.for("matchers-object")] ?? shared?.matchers],
    ["globalThis", globalThis, ["expect", "test", "it"]],
    ...owners,
  ]);
  const testers = () => shared?.customEqualityTesters?.length ?? 0;
  let known = testers();
  const check = () => {
    checkFunctions();
    if (testers() > known) send({ kind: "altered", name: "expect.addEqualityTesters" });
    known = testers();
  };
  afterEach(check);
  afterAll(check);
  if (!job.watch_assertions) return;

  let before = 0;
  beforeEach(() => {
    before = counter.held;
  });
  // A parameter would be a callback to jest, and a list of fixtures to vitest.
  afterEach(function () {
    const context = arguments[0];
    const test = nameOf(context);
    // Another library's `expect` keeps no count.
    if (!test || (globalThis.expect ?? expect).getState === undefined) return;
    const calls = expect.getState().assertionCalls + (context?.expect?.getState().assertionCalls ?? 0);
    send({ kind: "assertions", ...test, ran: calls !== 0 || counter.held > before });
  });
}
