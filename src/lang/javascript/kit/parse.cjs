// Says whether each file in a folder parses. None of them runs.
const { spawnSync } = require("child_process");
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const folder = process.argv[1];
const names = fs.readdirSync(folder);

function installed(name) {
  try {
    return require(name);
  } catch {
    return {};
  }
}

function failure(action) {
  try {
    action();
    return null;
  } catch (error) {
    return error;
  }
}

const lineOf = (error) => /^.*:(\d+)\n/.exec(error.stack)?.[1] ?? 0;

// Each parser returns null, or a line and a message. Undefined means that it cannot tell.
function byNode(name, source) {
  const body = source.replace(/^#!/, "//");
  const asScript = failure(() => vm.compileFunction(body, [], { filename: name }));
  if (!asScript && !name.endsWith(".mjs")) return null;
  if (!vm.SourceTextModule) return undefined;
  const asModule = failure(() => new vm.SourceTextModule(body));
  if (!asModule && !name.endsWith(".cjs")) return null;
  const isModule = !asScript || /^(import|export)\b/m.test(body);
  const error = (isModule && asModule) || asScript;
  if (error.name !== "SyntaxError") return undefined;
  return [lineOf(error), error.message];
}

function byTypeScriptLibrary(name, source) {
  const typescript = installed("typescript");
  if (!typescript.ScriptTarget) return undefined;
  const file = typescript.createSourceFile(name, source, typescript.ScriptTarget.Latest);
  const [first] = file.parseDiagnostics;
  if (!first) return null;
  const { line } = file.getLineAndCharacterOfPosition(first.start);
  return [line + 1, typescript.flattenDiagnosticMessageText(first.messageText, " ")];
}

let tscOutput;

// From version 7, TypeScript is a native program. Asked for its list of files, it prints their syntax errors too.
function byTsc(name) {
  if (!installed("typescript").version) return undefined;
  const tsc = path.join(require.resolve("typescript/package.json"), "../bin/tsc");
  const flags = "--ignoreConfig --listFilesOnly --noResolve --noLib --allowJs --jsx preserve --pretty false".split(" ");
  const options = { cwd: folder, encoding: "utf8", maxBuffer: Infinity };
  tscOutput ??= (spawnSync(process.execPath, [tsc, ...flags, ...names], options).stdout ?? "").split("\n");
  // Codes from 8000 to 8999 object to types in JavaScript, which Babel projects do write.
  const errors = tscOutput.map((line) => /^(.+?)\((\d+),\d+\): error TS(?!8\d{3}:)\d+: (.*)/.exec(line));
  const first = errors.find((error) => error?.[1] === name);
  if (first) return first.slice(2);
  return tscOutput.includes(path.join(folder, name)) ? null : undefined;
}

function byEsbuild(name, source) {
  const { transformSync } = installed("esbuild");
  if (!transformSync || name.includes(".d.")) return undefined;
  const loader = name.split(".").pop().replace(/^[cm]/, "");
  const error = failure(() => transformSync(source, { loader }));
  const first = error?.errors?.[0];
  return error && first?.location ? [first.location.line, first.text] : error ? undefined : null;
}

function byTypeStripping(name, source) {
  const { stripTypeScriptTypes } = require("module");
  if (!stripTypeScriptTypes || !name.endsWith("ts") || name.includes(".d.")) return undefined;
  const error = failure(() => stripTypeScriptTypes(source));
  if (!error) return null;
  // Valid syntax that Node cannot strip, such as an enum, has another code.
  return error.code === "ERR_INVALID_TYPESCRIPT_SYNTAX" ? [lineOf(error), error.message] : undefined;
}

for (const name of names) {
  const source = fs.readFileSync(`${folder}/${name}`, "utf8").replace(/^\ufeff/, "");
  const parsers = /\.[cm]?js$/.test(name) ? [byNode] : [byTypeScriptLibrary, byTsc, byEsbuild, byTypeStripping];
  let objection;
  parsers.some((parser) => (objection = parser(name, source)) !== undefined);
  if (objection === null) console.log("parsed", name);
  else if (objection) console.log("refused", name, objection.join(" ").split("\n")[0]);
}
