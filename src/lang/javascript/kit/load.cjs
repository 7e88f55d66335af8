// Loads a project's file without its test runner. ES modules are linked here, not by Node, which
// refuses much that runners allow: types, extensionless imports, JSON, and named imports from CommonJS.
"use strict";
const { createHash } = require("node:crypto");
const { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } = require("node:fs");
const Module = require("node:module");
const { dirname, join } = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");
const vm = require("node:vm");
const { compile, isTyped } = require("./compile.cjs");
const { isOwn, optionsFor, ownFile } = require("./resolve.cjs");

const KEPT = "/tmp/compiled-javascript";
const SCRIPT = /\.[cm]?[jt]sx?$/;
const COMMON_NAMES = ["exports", "require", "module", "__filename", "__dirname"];
const read = (file) => readFileSync(file, "utf8").replace(/^\uFEFF?(#!.*)?/, "");

function isCommon(code) {
  try {
    vm.compileFunction(code, COMMON_NAMES);
    return true;
  } catch {
    return false;
  }
}

/** The file as JavaScript. `fits` throws unless the code is in the form wanted. */
function codeOf(file, isModule, fits) {
  const source = read(file);
  const checked = (code) => (fits(code), code);
  try {
    if (!isTyped(file)) return checked(source);
  } catch {
    // It has JSX or Flow types, or is in the other form.
  }
  // Compilers are slow to start, and the server is started many times.
  const kept = join(KEPT, createHash("sha256").update(`${isModule} ${file} ${source}`).digest("hex"));
  if (!existsSync(kept)) {
    const code = compile({ source, file, isModule, options: optionsFor(file) }, checked);
    mkdirSync(KEPT, { recursive: true });
    writeFileSync(`${kept}.part`, code);
    renameSync(`${kept}.part`, kept);
  }
  return readFileSync(kept, "utf8");
}

const resolveNatively = Module._resolveFilename;
Module._resolveFilename = function (specifier, parent, ...rest) {
  try {
    return resolveNatively.call(this, specifier, parent, ...rest);
  } catch (error) {
    const file = parent?.filename && isOwn(parent.filename) && ownFile(specifier, parent.filename);
    if (!file) throw error;
    return file;
  }
};

// Node gives this every extension that it does not know.
const requireNatively = Module._extensions[".js"];
Module._extensions[".js"] = function (module, file) {
  if (!isOwn(file) || file.startsWith(__dirname) || !SCRIPT.test(file)) return requireNatively(module, file);
  let code;
  try {
    code = codeOf(file, false, (code) => vm.compileFunction(code, COMMON_NAMES));
  } catch {
    return requireNatively(module, file);
  }
  return module._compile(code, file);
};

/** A module of what `require` or `import()` gave. As in runners, its members are named exports too. */
function moduleOf(whole, namespace = {}) {
  const members = { ...(Object(whole) === whole ? whole : {}), ...namespace };
  members.default = whole?.__esModule && "default" in whole ? whole.default : whole;
  const names = Object.keys(members);
  return new vm.SyntheticModule(names, function () {
    for (const name of names) this.setExport(name, members[name]);
  });
}

async function packageModule(specifier, parent) {
  const importer = new Module(parent);
  importer._compile("module.exports = (specifier) => import(specifier);", parent);
  try {
    const namespace = await importer.exports(specifier);
    return moduleOf(namespace.default, namespace);
  } catch {
    return moduleOf(Module.createRequire(parent)(specifier));
  }
}

function fileModule(file) {
  if (!SCRIPT.test(file) && !file.endsWith(".json")) return moduleOf(read(file));
  if (file.endsWith(".json")) return moduleOf(require(file));
  const parse = (code) =>
    new vm.SourceTextModule(code, {
      identifier: file,
      initializeImportMeta: (meta) =>
        Object.assign(meta, { url: pathToFileURL(file).href, filename: file, dirname: dirname(file), env: process.env }),
      importModuleDynamically: async (specifier) => evaluated(await find(specifier, { identifier: file })),
    });
  const code = codeOf(file, true, (code) => isCommon(code) || parse(code));
  if (isCommon(code)) return moduleOf(require(file));
  // Runners give these to ES modules too.
  const lent = { __filename: file, __dirname: dirname(file) };
  const isFree = (name) => new RegExp(`\\b${name}\\b`).test(code) && !new RegExp(`(const|let|var|function) ${name}\\b`).test(code);
  const prelude = Object.keys(lent).filter(isFree).map((name) => `const ${name} = ${JSON.stringify(lent[name])};`);
  if (isFree("require") && /\brequire\(/.test(code)) {
    prelude.push('import { createRequire as $invigilRequire } from "node:module"; const require = $invigilRequire(import.meta.url);');
  }
  return parse(prelude.join("") + code);
}

const modules = new Map();

function find(specifier, { identifier: parent }) {
  const file = ownFile(specifier.startsWith("file:") ? fileURLToPath(specifier) : specifier, parent);
  const key = file ?? `${dirname(parent)} ${specifier}`;
  if (!modules.has(key)) modules.set(key, file ? fileModule(file) : packageModule(specifier, parent));
  return modules.get(key);
}

async function evaluated(module) {
  if (module.status === "unlinked") await module.link(find);
  await module.evaluate();
  return module;
}

/** Runs the file, unless it has run. */
async function load(file) {
  try {
    await evaluated(find(file, { identifier: file }));
  } catch (error) {
    // Compiled as CommonJS, as under jest, a file may re-export a type or use `module`.
    try {
      require(file);
    } catch {
      throw error;
    }
  }
}

module.exports = { load };
