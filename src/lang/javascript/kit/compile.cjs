// Turns TypeScript, JSX or `import` into what this Node can run, with a tool that the project already has.
"use strict";
const { spawnSync } = require("node:child_process");
const { mkdtempSync, readFileSync, realpathSync, writeFileSync } = require("node:fs");
const Module = require("node:module");
const { dirname, join } = require("node:path");

// pnpm keeps a package's dependencies out of the project's reach, so each is also sought through these.
const OWNERS = [[], ["vite"], ["vitest"], ["vitest", "vite"], ["tsx"], ["ts-jest"], ["jest", "@jest/core", "@jest/transform"]];

/** A `require` that can load the package `name`, which is installed near `file` or the working folder. */
function requireFor(name, file) {
  const step = (from, owner) => realpathSync(Module.createRequire(from).resolve(`${owner}/package.json`));
  for (const start of [file, join(process.cwd(), "index.js")]) {
    for (const owners of OWNERS) {
      try {
        const load = Module.createRequire(owners.reduce(step, start));
        load(name);
        return load;
      } catch {
        // The next owner may have it.
      }
    }
  }
  return undefined;
}

const isTyped = (file) => /\.[cm]?tsx?$/.test(file);

const OPTIONS_THAT_SHAPE_CODE = /^(module|target|jsx.*|useDefineForClassFields|experimentalDecorators|emitDecoratorMetadata)$/;

/** Compiles with TypeScript 7 or later, which is a native program and exports no compiler. */
function byTsc(file, fileName, source, options) {
  const tsc = join(requireFor("typescript", file).resolve("typescript/package.json"), "../bin/tsc");
  const folder = mkdtempSync("/tmp/tsc-");
  const shaping = Object.entries(options).filter(([name]) => OPTIONS_THAT_SHAPE_CODE.test(name));
  const compilerOptions = { ...Object.fromEntries(shaping), isolatedModules: true, noCheck: true, noResolve: true };
  writeFileSync(join(folder, "tsconfig.json"), JSON.stringify({ compilerOptions }));
  writeFileSync(join(folder, fileName), source);
  const { status, stdout, stderr } = spawnSync(process.execPath, [tsc], { cwd: folder, encoding: "utf8" });
  if (status !== 0) throw new SyntaxError(`tsc failed: ${stdout}${stderr}`);
  return readFileSync(join(folder, "module.js"), "utf8");
}

// Each takes the tool, and a job of `source`, `file`, `isModule` (the form wanted) and tsconfig's `options`.
const TOOLS = {
  esbuild(esbuild, { source, file, isModule, options }) {
    const loader = file.endsWith(".tsx") ? "tsx" : isTyped(file) ? "ts" : "jsx";
    return esbuild.transformSync(source, {
      loader,
      format: isModule ? undefined : "cjs",
      target: `node${process.versions.node}`,
      jsx: options.jsx === "react" ? "transform" : "automatic",
      tsconfigRaw: { compilerOptions: { ...options, jsx: undefined } },
    }).code;
  },

  typescript(ts, { source, file, isModule, options }) {
    const forced = {
      module: isModule ? "esnext" : "commonjs",
      target: "es2022",
      useDefineForClassFields: options.useDefineForClassFields ?? /^es(next|202[2-9])$/i.test(options.target),
      jsx: options.jsx === "react" ? "react" : "react-jsx",
      esModuleInterop: options.esModuleInterop ?? true,
      verbatimModuleSyntax: false,
      importHelpers: false,
    };
    // The name only chooses the syntax: `.mts` and `.cts` would overrule the form.
    const fileName = isTyped(file) && !file.endsWith("x") ? "module.ts" : "module.tsx";
    if (!ts.transpileModule) return byTsc(file, fileName, source, { ...options, ...forced });
    const { options: compilerOptions } = ts.convertCompilerOptionsFromJson({ ...options, ...forced }, dirname(file));
    compilerOptions.moduleResolution = undefined;
    // TypeScript before 4.6 does not know ES2022.
    compilerOptions.target ??= ts.ScriptTarget.ESNext;
    return ts.transpileModule(source, { compilerOptions, fileName }).outputText;
  },

  "@swc/core"(swc, { source, file, isModule }) {
    const parser = isTyped(file)
      ? { syntax: "typescript", tsx: file.endsWith("x"), decorators: true }
      : { syntax: "ecmascript", jsx: true };
    const jsc = { parser, target: "es2022" };
    return swc.transformSync(source, { swcrc: false, jsc, module: { type: isModule ? "es6" : "commonjs" } }).code;
  },

  "@babel/core"(babel, { source, file, isModule }) {
    const caller = { name: "invigil", supportsStaticESM: isModule };
    // Many projects configure babel for their tests alone.
    return babel.transformSync(source, { filename: file, envName: "test", caller }).code;
  },

  // vite 8 and later, which no longer brings esbuild.
  "rolldown/utils"(rolldown, { source, file, isModule }) {
    if (!isModule) throw new Error("rolldown writes only ES modules");
    const { code, errors } = rolldown.transformSync(file, source);
    if (errors.length > 0) throw new SyntaxError(errors[0].message);
    return code;
  },

  "node:module"(node, { source }) {
    try {
      return node.stripTypeScriptTypes(source, { mode: "transform" });
    } catch (error) {
      // Node 26 only strips types, and has no mode that transforms enums.
      if (error.code !== "ERR_INVALID_ARG_VALUE") throw error;
      return node.stripTypeScriptTypes(source);
    }
  },
};

const found = new Map();

/** The code of `job.file`, from the first tool that gives code which `fits`. */
function compile(job, fits) {
  let failure;
  for (const [name, use] of Object.entries(TOOLS)) {
    if (name === "node:module" && !Module.stripTypeScriptTypes) continue;
    if (!found.get(name)) found.set(name, requireFor(name, job.file)?.(name));
    if (!found.get(name)) continue;
    try {
      return fits(use(found.get(name), job));
    } catch (error) {
      failure ??= error;
    }
  }
  throw failure ?? new Error("the project has none of esbuild, typescript, swc and babel to compile it with");
}

module.exports = { compile, isTyped };
