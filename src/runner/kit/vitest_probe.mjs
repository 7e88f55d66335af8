// vitest runs this before each test file, and before the project's own set-up files. From outside
// the project, the name "vitest" may not resolve, but every worker has the module under this name.
const vitest = globalThis.__vitest_index__;

if (vitest) {
  watchExpect(vitest, [["expect(…)", vitest.chai?.Assertion?.prototype], ["assert", vitest.assert]], (context) => {
    const { file, name, concurrent } = context?.task ?? {};
    return file && !concurrent ? { group: inRepository(file.filepath), name } : undefined;
  });
}

if (vitest && hasProbes) {
  const { filepath, config } = globalThis.__vitest_worker__ ?? {};
  const sharesModules = [config, ...Object.values(config?.poolOptions ?? {})].some((options) => options?.isolate === false);
  if (filepath && !sharesModules) nameOwnFile(inRepository(filepath));
  const name = testNamer(filepath, vitest.vi);
  const titles = (task) => (task && !task.filepath ? [...titles(task.suite), task.name] : []);
  // A parameter would be a list of fixtures to vitest.
  vitest.beforeEach(function () {
    const { task } = arguments[0];
    name(task?.file && !task.concurrent ? [inRepository(task.file.filepath), ...titles(task)].filter(Boolean).join(" > ") : "");
  });
  vitest.afterEach(() => name(""));
}
