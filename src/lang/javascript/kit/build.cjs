// Turns the gate's plain data into values, and makes calls with them.
"use strict";
const { runInThisContext } = require("node:vm");
const { Result, callsOf } = require("./describe.cjs");
const { places, valueAt } = require("./places.cjs");

const MOST_STUB_CALLS = 100;
const BUILT_IN = ["Date", "URL", "URLSearchParams", "Error", "TypeError", "RangeError", "SyntaxError"];

/** The call cannot be made, which says nothing about the code. */
class Unfit extends Error {}

function placeOf(id) {
  if (!places.has(id)) throw new Unfit(`${id} was not defined when its file had loaded`);
  return places.get(id);
}

/** `isLate` makes it asynchronous. A call of that counts only once it is over, so a lost `await` shows. */
function stub({ returns = [] }, isLate) {
  const calls = [];
  let count = 0;
  const callback = (...args) => {
    // `items.map(callback)` also passes an index and the array, which a loop in its place does not.
    const isVisit = args.length === 3 && Array.isArray(args[2]) && Object.is(args[2][args[1]], args[0]);
    const seen = calls.length < MOST_STUB_CALLS && new Result(true).of(isVisit ? [args[0]] : args);
    const finish = () => {
      if (seen) calls.push(seen);
      return returns.length > 0 ? build(returns[count++ % returns.length]) : undefined;
    };
    return isLate ? new Promise((resolve) => setTimeout(resolve, 1)).then(finish) : finish();
  };
  callsOf.set(callback, calls);
  return callback;
}

function follow({ by, then = [] }) {
  if (by.function === "async") return stub(by.args[0], true);
  if (BUILT_IN.includes(by.function)) return new globalThis[by.function](...by.args.map(build));
  const made = prepare(by).run();
  for (const step of then) {
    const { run } = prepare(step, made);
    try {
      run();
    } catch {
      // The tests went on after it, too.
    }
  }
  return made;
}

/** Unlike an assignment, this gives `__proto__` no special meaning and runs no setter. */
function withFields(object, fields) {
  for (const [key, value] of fields) {
    Object.defineProperty(object, key, { value: build(value), writable: true, enumerable: true, configurable: true });
  }
  return object;
}

function build(value) {
  const { kind = "", items = [], entries = [], v } = value;
  switch (value.t) {
    case "null":
      return kind === "undefined" ? undefined : null;
    case "bool":
    case "char":
    case "text":
      return v;
    case "int":
      return value.width === "i64" ? BigInt(v) : Number(v);
    case "float":
      return Number(v.replace("inf", "Infinity"));
    case "bytes":
      return kind === "Buffer" ? Buffer.from(v) : kind === "ArrayBuffer" ? Uint8Array.from(v).buffer : Uint8Array.from(v);
    case "seq":
      return /^\w+\dArray$|Clamped/.test(kind) ? globalThis[kind].from(items.map(build)) : items.map(build);
    case "set":
      return new Set(items.map(build));
    case "map":
      if (kind === "Map") return new Map(entries.map((entry) => entry.map(build)));
      return withFields({}, entries.map(([key, field]) => [String(build(key)), field]));
    case "record":
      return withFields(Object.create(valueAt(placeOf(kind)).prototype), value.fields ?? []);
    case "named":
      return runInThisContext(`(${value.name})`);
    case "made":
      return follow(value);
    case "stub":
      return stub(value, false);
    default:
      throw new Unfit(`a value of type ${kind} cannot be built`);
  }
}

function isGetter(object, key) {
  if (object === null) return false;
  const member = Object.getOwnPropertyDescriptor(object, key);
  return member ? !("value" in member) : isGetter(Object.getPrototypeOf(object), key);
}

/** Builds a call's `inputs`, receiver first. `run` then makes the call. */
function prepare(call, receiver = call.receiver && build(call.receiver)) {
  const place = placeOf(call.function);
  const args = (call.args ?? []).map(build);
  const uses = (call.named ?? []).map(([name, list]) => ({ key: name.slice(1), list: build(list) }));
  if (!uses.every(({ list }) => Array.isArray(list))) throw new Unfit("a use of its result has no arguments");
  const inputs = [...(call.receiver ? [receiver] : []), ...args, ...uses.map(({ list }) => list)];
  if (place.role === "Constructor") {
    const type = valueAt(place);
    return { inputs, run: () => new type(...args) };
  }
  if (place.role === "Method" && !(place.key in Object(receiver))) throw new Unfit("the receiver has no such member");
  const self = place.role === "Method" ? receiver : place.holder();
  const run = () => {
    const member = place.key === undefined ? self : self[place.key];
    const isValue = place.role === "Constant" || typeof member !== "function" || (place.key && isGetter(self, place.key));
    return isValue ? member : Reflect.apply(member, place.key === undefined ? undefined : self, args);
  };
  return { inputs, run: () => afterUses(run(), uses) };
}

/** What the last of the calls on a factory's product gives. See `withUses` in capture.cjs. */
function afterUses(product, uses) {
  return uses.reduce((_, { key, list }) => (key === "" ? product(...list) : product[key](...list)), product);
}

module.exports = { prepare };
