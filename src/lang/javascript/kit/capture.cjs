// Runs inside the tests, and tells the gate which calls they make. The rewritten files call it.
"use strict";
const { openSync, writeSync } = require("node:fs");
const { types } = require("node:util");
const { threadId } = require("node:worker_threads");
const { AMBIGUOUS_ERRORS, Input, Result, isIterator, isObject, isPlain, isThenable, kindOfError, kindOfRefusal } = require("./describe.cjs");
const { classOf, define, replaceMember } = require("./places.cjs");
const job = require("./job.json");

const { stringify } = JSON;
const sourceOf = Function.prototype.toString;
const PART = 4000;
const MOST_STEPS = 30;
const MOST_USES = 8;
// Describing a call costs time, so a function that is called without end is soon left alone.
const MOST_LOOKS = 25 * job.mostCaptured;

const recipes = new WeakMap();
const tallies = new Map(job.entries.map((id) => [id, { looks: 0, sent: new Set() }]));
/** The functions and receivers that are in the middle of a call. */
const busy = new Set();
let isLooking = false;
let pipe;

/** Whatever goes wrong in here, the tests do not see it. */
function quietly(look) {
  if (isLooking) return undefined;
  isLooking = true;
  try {
    return look();
  } catch {
    return undefined;
  } finally {
    isLooking = false;
  }
}

function send(captured) {
  // In ASCII, a part never ends in the middle of a character.
  const line = stringify(captured).replace(/[^ -~]/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
  if (line.length > job.longestLine) return;
  pipe ??= openSync(job.captured, "a");
  if (line.length <= PART) return void writeSync(pipe, `${line}\n`);
  const writer = `${process.pid}${String(threadId).padStart(6, "0")}`;
  for (let at = 0; at < line.length; at += PART) {
    writeSync(pipe, `${writer}${at + PART < line.length ? "+" : "="}${line.slice(at, at + PART)}\n`);
  }
}

function isWanted(id) {
  const tally = tallies.get(id);
  return tally !== undefined && tally.sent.size < job.mostCaptured && tally.looks++ < MOST_LOOKS;
}

function describe(id, args, receiver) {
  const input = new Input(recipes);
  const call = { function: id, receiver: receiver && input.of(receiver), args: Array.from(args, (arg) => input.of(arg)) };
  return { call, isFaithful: input.isFaithful };
}

/** `described`, unless that call has been sent already. */
function fresh(described) {
  const [{ sent }, key] = [tallies.get(described.call.function), stringify(described.call)];
  return sent.has(key) ? undefined : sent.add(key) && described;
}

function returned({ call, isFaithful }, value) {
  const result = new Result(false);
  const seen = { outcome: "returned", value: result.of(value) };
  const isSeen = isFaithful && result.isWhole && !isIterator(value) && !isThenable(value);
  send({ call, seen: isSeen ? seen : undefined });
}

function threw({ call, isFaithful }, error) {
  const kind = kindOfError(error);
  send({ call, seen: isFaithful && !AMBIGUOUS_ERRORS.includes(kind) ? { outcome: "refused", kind: kindOfRefusal(error) } : undefined });
}

function watched(described, run) {
  if (!described) return run();
  const [onValue, onError] = [returned, threw].map((tell) => (what) => quietly(() => tell(described, what)));
  let value;
  try {
    value = run();
  } catch (error) {
    onError(error);
    throw error;
  }
  if (types.isPromise(value)) value.then(onValue, onError);
  else onValue(value);
  return value;
}

/** Calls that `subject` makes to itself are its own business. */
function outermost(subject, describeCall, run) {
  if (isLooking || busy.has(subject)) return run();
  const described = quietly(describeCall);
  busy.add(subject);
  try {
    return watched(described, run);
  } finally {
    busy.delete(subject);
  }
}

/** Called as a constructor ends. */
function made(id, instance, args) {
  quietly(() => {
    if (classOf(Object.getPrototypeOf(instance))?.id !== id) return;
    const described = describe(id, args);
    recipes.set(instance, { by: described.call, then: [], isFaithful: described.isFaithful });
    if (isWanted(id) && fresh(described)) returned(described, instance);
  });
}

const followed = new WeakSet();

/**
 * What a factory made, with later calls of it or of its members recorded as uses: the call's named
 * arguments, which JavaScript has no other need of. Each is `.member`, or `.` for the function itself.
 */
function withUses(product, { call, isFaithful }) {
  const uses = [];
  const recorded = (name, original) => {
    const describeUse = (args) => {
      if (!isWanted(call.function)) return undefined;
      // A long history starts afresh, and then no longer explains the answers.
      if (uses.length >= MOST_USES) [uses.length, isFaithful] = [0, false];
      const used = describe(call.function, args);
      uses.push([`.${name}`, { t: "seq", kind: "Array", fixed: true, items: used.call.args }]);
      isFaithful &&= used.isFaithful;
      return fresh({ call: { ...call, named: [...uses] }, isFaithful });
    };
    const wrapper = new Proxy(original, {
      apply: (target, self, args) => outermost(uses, () => describeUse(args), () => Reflect.apply(target, self, args)),
    });
    followed.add(wrapper);
    return wrapper;
  };
  const isNew = (value) => typeof value === "function" && !followed.has(value) && !/^class\b/.test(sourceOf.call(value));
  if (isNew(product)) return recorded("", product);
  if (!isObject(product) || types.isProxy(product) || !isPlain(product) || isIterator(product)) return product;
  for (const [name, { value, writable }] of Object.entries(Object.getOwnPropertyDescriptors(product))) {
    if (writable && isNew(value) && /^[a-z]\w*$/.test(name)) product[name] = recorded(name, value);
  }
  return product;
}

/** The function, with its calls recorded. */
function wrap(id, original) {
  if (typeof original !== "function") return original;
  const wrapper = new Proxy(original, {
    apply(target, self, args) {
      let described;
      const describeCall = () => isWanted(id) && fresh((described = describe(id, args)));
      const result = outermost(id, describeCall, () => Reflect.apply(target, self, args));
      return (described && !args.includes(result) && quietly(() => withUses(result, described))) || result;
    },
    construct(target, args, newTarget) {
      const instance = Reflect.construct(target, args, newTarget);
      made(id, instance, args);
      return instance;
    },
  });
  if (original.prototype?.constructor === original) Reflect.set(original.prototype, "constructor", wrapper);
  return wrapper;
}

function wrapMethod(id, original, isStep) {
  const describeCall = (receiver, args) => {
    const described = isWanted(id) && fresh(describe(id, args, receiver));
    const recipe = recipes.get(receiver);
    if (recipe && isStep) {
      const step = recipe.then.length < MOST_STEPS && describe(id, args);
      if (step) recipe.then.push(step.call);
      recipe.isFaithful &&= Boolean(step?.isFaithful);
    }
    return described;
  };
  return new Proxy(original, {
    apply(target, self, args) {
      const run = () => Reflect.apply(target, self, args);
      return isObject(self) ? outermost(self, () => describeCall(self, args), run) : run();
    },
  });
}

/** Records the calls of a definition that is a member of a class or an object. */
function wrapMember(id) {
  replaceMember(id, (original, isMethod, isGetter) => (isMethod ? wrapMethod(id, original, !isGetter) : wrap(id, original)));
}

module.exports = { define, made, wrap, wrapMember };
