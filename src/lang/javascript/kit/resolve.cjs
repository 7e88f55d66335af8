// Finds the project's file that an import names, as bundlers and TypeScript do.
"use strict";
const { readFileSync, realpathSync, statSync } = require("node:fs");
const { createRequire } = require("node:module");
const { dirname, join, resolve } = require("node:path");
const { runInNewContext } = require("node:vm");

const EXTENSIONS = ["", ".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".json"];

function isFile(path) {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function nearest(name, folder) {
  if (isFile(join(folder, name))) return join(folder, name);
  return dirname(folder) === folder ? undefined : nearest(name, dirname(folder));
}

/** The compiler options of a tsconfig and of those that it extends, with absolute paths. */
function readOptions(file) {
  // JSON with comments and trailing commas is a JavaScript expression.
  const config = runInNewContext(`(${readFileSync(file, "utf8")}\n)`);
  const own = { ...config.compilerOptions };
  if (own.baseUrl) own.baseUrl = resolve(dirname(file), own.baseUrl);
  if (own.paths) own.pathsBasePath = dirname(file);
  const inherited = [config.extends ?? []].flat().map((name) => {
    for (const suffix of [".json", "/tsconfig.json", ""]) {
      try {
        return readOptions(createRequire(file).resolve(name + suffix));
      } catch {
        // The next spelling may exist.
      }
    }
    return {};
  });
  return Object.assign({}, ...inherited, own);
}

const optionsByFolder = new Map();

function optionsFor(file) {
  const folder = dirname(file);
  if (!optionsByFolder.has(folder)) {
    const config = nearest("tsconfig.json", folder) ?? nearest("jsconfig.json", folder);
    optionsByFolder.set(folder, config ? readOptions(config) : {});
  }
  return optionsByFolder.get(folder);
}

function complete(path) {
  const typed = [path.replace(/\.([cm]?)js$/, ".$1ts"), path.replace(/\.jsx?$/, ".tsx")];
  const indexes = EXTENSIONS.slice(1).map((extension) => join(path, `index${extension}`));
  return [...EXTENSIONS.map((extension) => path + extension), ...typed, ...indexes].find(isFile);
}

function aliases(specifier, { paths = {}, baseUrl, pathsBasePath }) {
  const mapped = Object.entries(paths).flatMap(([pattern, targets]) => {
    const [start, end] = pattern.split("*");
    const fits = end === undefined ? specifier === start : specifier.startsWith(start) && specifier.endsWith(end);
    const middle = specifier.slice(start.length, specifier.length - (end ?? "").length);
    return fits ? targets.map((target) => resolve(baseUrl ?? pathsBasePath, target.replace("*", () => middle))) : [];
  });
  return baseUrl ? [...mapped, resolve(baseUrl, specifier)] : mapped;
}

const isOwn = (file) => file.startsWith("/") && !file.includes("/node_modules/");

/** `undefined` if the import is a package's or Node's. */
function ownFile(specifier, parent) {
  const isPath = /^(\.\.?(\/|$)|\/)/.test(specifier);
  const candidates = isPath ? [resolve(dirname(parent), specifier)] : aliases(specifier, optionsFor(parent));
  const file = candidates.map(complete).find(Boolean);
  return file && isOwn(realpathSync(file)) ? realpathSync(file) : undefined;
}

module.exports = { isOwn, nearest, optionsFor, ownFile };
