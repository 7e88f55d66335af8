// Gives every call the same clock, and watches what it prints and throws.
"use strict";
const { AMBIGUOUS_ERRORS, isObject } = require("./describe.cjs");

const START = Date.UTC(2024, 5, 15, 12);
const LONGEST_OUTPUT = 4096;

let [now, output, timers] = [START, "", new Set()];
let hasSetAVariable = false;
const deliberate = new WeakSet();

/** Replaces a global class, so that `instanceof` and `constructor` still hold. */
function intercept(name, traps) {
  const replacement = new Proxy(globalThis[name], traps);
  globalThis[name].prototype.constructor = replacement;
  globalThis[name] = replacement;
}

// The language makes its own errors without looking these names up.
for (const name of AMBIGUOUS_ERRORS) {
  const marked = (error) => (deliberate.add(error), error);
  intercept(name, {
    apply: (...parts) => marked(Reflect.apply(...parts)),
    construct: (...parts) => marked(Reflect.construct(...parts)),
  });
}

/** Whether the language or Node threw it on meeting a value that the code was not written for. */
const isAccident = (error) =>
  isObject(error) &&
  AMBIGUOUS_ERRORS.some((name) => error instanceof globalThis[name]) &&
  !deliberate.has(error) &&
  error.code !== "ERR_INVALID_URL";

Date.now = () => now;
Object.defineProperty(performance, "now", { value: () => now - START });
intercept("Date", {
  apply: (type) => String(new type(now)),
  construct: (type, args, newTarget) => Reflect.construct(type, args.length > 0 ? args : [now], newTarget),
});

// The generator of Park and Miller. Each process has its own numbers: code may rightly draw them
// in another order, so an answer that depends on them must show as unsteady.
let seed = 20240615 + 7919 * Number(process.argv[2] ?? 0);
Math.random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;

const schedule = (repeats) => (callback, delay, ...args) => {
  const wait = Math.max(Number(delay) || 0, 1);
  const timer = { due: now + wait, wait: repeats && wait, fire: () => callback(...args), hasRef: () => true };
  timer.ref = timer.unref = timer.refresh = () => timer;
  timers.add(timer);
  return timer;
};
globalThis.setTimeout = schedule(false);
globalThis.setInterval = schedule(true);
globalThis.clearTimeout = globalThis.clearInterval = (timer) => void timers.delete(timer);
setTimeout[Symbol.for("nodejs.util.promisify.custom")] = (delay, value) => new Promise((resolve) => setTimeout(resolve, delay, value));

/** Moves the clock to the next timer and fires it. False if there is none. */
function skipAhead() {
  if (timers.size === 0) return false;
  const next = [...timers].reduce((first, timer) => (timer.due < first.due ? timer : first));
  now = next.due;
  if (next.wait) next.due += next.wait;
  else timers.delete(next);
  next.fire();
  return true;
}

process.stdout.write = (chunk, ...rest) => {
  if (output.length < LONGEST_OUTPUT) output += Buffer.from(chunk).toString();
  rest.find((part) => typeof part === "function")?.();
  return true;
};

process.env = new Proxy(process.env, {
  set: (all, name, value) => (hasSetAVariable = Reflect.set(all, name, value)),
  deleteProperty: (all, name) => (hasSetAVariable = Reflect.deleteProperty(all, name)),
});

function reset() {
  hasSetAVariable = false;
  [now, output, timers] = [START, "", new Set()];
}

const printed = () => Buffer.from(output).subarray(0, LONGEST_OUTPUT).toString();

/** Whether the call set a timer or an environment variable. Neither is compared. */
const hasEffects = () => hasSetAVariable || now !== START || timers.size > 0;

module.exports = { hasEffects, isAccident, printed, reset, skipAhead };
