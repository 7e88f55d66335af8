// jest runs this before each test file, and before the project's own set-up files.
const runner = globalThis.afterEach ? globalThis : require("@jest/globals");
const { expect: jestExpect } = runner;

// Another runner than jest's own, such as one for a linter, may have none of these.
if (jestExpect?.getState) {
  const { testPath } = jestExpect.getState();
  const group = inRepository(testPath);
  // Neither the count nor the probes of a test that runs beside others are its own.
  const isAlone = !readFileSync(testPath, "utf8").includes(".concurrent");
  watchExpect(runner, [], () => {
    const { currentTestName } = jestExpect.getState();
    return isAlone && currentTestName ? { group, name: currentTestName } : undefined;
  });

  nameOwnFile(group);
  if (hasProbes && isAlone) {
    const name = testNamer(group);
    const state = Object.getOwnPropertySymbols(globalThis).find((key) => key.description === "JEST_STATE_SYMBOL");
    const idOf = (block) => (block.parent ? `${idOf(block.parent)} > ${block.name}` : group);
    runner.beforeEach(() => name(state ? idOf(globalThis[state].currentlyRunningTest) : ""));
    runner.afterEach(() => name(""));
  }
}
