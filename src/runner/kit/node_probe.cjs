// Node loads this before each test file. It also loads it in the process that only starts those.
const PROBE = `--require=${__filename}`;

// A process that a test forks is no test file.
if (process.env.NODE_TEST_CONTEXT) process.execArgv = process.execArgv.filter((word) => word !== PROBE);
process.on("exit", guard([]));

// Node ignores a file's exit status if one of its tests failed, and the planted test always does.
if (process.env.NODE_TEST_CONTEXT && load("worker_threads").isMainThread) {
  process.on("exit", (status) => status && send({ kind: "exit", status: Number(status) }));
}

if (job.watch_assertions && process.env.NODE_TEST_CONTEXT && process.argv[1]) {
  const { afterEach, beforeEach } = load("node:test");
  const group = inRepository(process.argv[1]);
  const before = new WeakMap();
  beforeEach((test) => {
    before.set(test, counter.held);
  });
  afterEach((test) => {
    // A global `expect` is another library's, whose assertions are not counted.
    if (before.has(test) && globalThis.expect === undefined) send({ kind: "assertions", group, name: test.name, ran: counter.held > before.get(test) });
  });
}

if (hasProbes && process.env.NODE_TEST_CONTEXT && process.argv[1] && load("worker_threads").isMainThread) {
  const { afterEach, beforeEach, mock } = load("node:test");
  const [group, running] = [inRepository(process.argv[1]), new Set()];
  nameOwnFile(group);
  const name = testNamer(group, Object.getPrototypeOf(mock));
  // Of the tests that are running, the innermost is named, unless it runs beside another.
  const nameInnermost = () => {
    const names = Array.from(running, (test) => test.fullName);
    const isNested = names.every((outer) => outer && `${names.at(-1)} > `.startsWith(`${outer} > `));
    name(names.length > 0 && isNested ? `${group} > ${names.at(-1)}` : "");
  };
  beforeEach((test) => nameInnermost(running.add(test)));
  afterEach((test) => nameInnermost(running.delete(test)));
}
