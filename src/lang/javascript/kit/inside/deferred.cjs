// Describes what a render leaves for later, such as a handler, without running it.
"use strict";
const { Session } = require("node:inspector");
const { inspect } = require("node:util");

const DEEPEST = 5;
const MOST_PARTS = 40;
const PROBE_NUMBER = /(?<=__invigilProbe\()\d+/g;

let session;

/** A session in the same thread answers at once. */
function ask(method, parameters) {
  if (!session) {
    (session = new Session()).connect();
    session.post("Debugger.enable");
    session.post("Debugger.setSkipAllPauses", { skip: true });
  }
  let answer;
  session.post(method, parameters, (_, result) => (answer = result));
  return answer;
}

/** The variables with these names that the function closes over. Only the debugger can see them. */
function captured(closure, names) {
  const isBuiltIn = Function.prototype.toString.call(closure).includes("[native code]");
  const box = (globalThis.__invigilBox = { closure });
  const { objectId } = ask("Runtime.evaluate", { expression: "__invigilBox.closure", objectGroup: "invigil" }).result;
  const scopes = ask("Runtime.getProperties", { objectId }).internalProperties?.find((it) => it.name === "[[Scopes]]");
  const functionDeclaration = "function (all) { __invigilBox.scopes = all; }";
  if (scopes) ask("Runtime.callFunctionOn", { objectId, functionDeclaration, arguments: [{ objectId: scopes.value.objectId }] });
  ask("Runtime.releaseObjectGroup", { objectGroup: "invigil" });
  if (!scopes && !isBuiltIn) throw new Error("a handler's variables could not be read");
  const inner = scopes ? Array.from(box.scopes).filter((scope) => scope.description !== "Global") : [];
  const valueOf = (name) => inner.find((scope) => Object.hasOwn(scope.object, name))?.object[name];
  return Object.fromEntries(names.map((name) => [name, valueOf(name)]).filter(([, value]) => value !== undefined));
}

/** A function is its code, and the values of the variables that it names. */
function describe(value, depth = 0) {
  const inner = (part) => describe(part, depth + 1);
  if (typeof value === "function") {
    const code = Function.prototype.toString.call(value).replace(PROBE_NUMBER, "").replace(/\s+/g, " ");
    const names = [...new Set(code.match(/(?<![.\w$])[\w$]+/g))].filter((name) => !name.startsWith("__"));
    return depth >= DEEPEST || value._isMockFunction ? code : code + describe(captured(value, names), depth + 1);
  }
  if (value === null || typeof value !== "object") return inspect(value);
  if (depth >= DEEPEST || value.nodeType || value.__esModule || value[Symbol.toStringTag] === "Module") return "…";
  if (value.$$typeof) return value.props ? inner([value.type?.name ?? value.type, value.props]) : "…";
  if (value instanceof Date) return inspect(value);
  const fields = Object.entries(Object.getOwnPropertyDescriptors(value)).filter(([, field]) => field.enumerable);
  const parts = value.entries && "size" in value ? [...value.entries()] : fields.map(([key, field]) => [key, field.value]);
  return `{${parts.slice(0, MOST_PARTS).map(([key, part]) => `${inner(key)}: ${inner(part)}`).sort()}}`;
}

module.exports = { describe };
