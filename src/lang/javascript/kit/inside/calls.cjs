// Makes each call of a changed function a site, where its live arguments can be varied.
"use strict";
const { inspect, types } = require("node:util");
const { AMBIGUOUS_ERRORS, isObject, isPlain, isPublic, kindOfError, kindOfRefusal } = require("../describe.cjs");
const { TooSlow, limited } = require("../limited.cjs");
const { classOf } = require("../places.cjs");
const job = require("../job.json");
const database = require("./database.cjs");
const { describe } = require("./deferred.cjs");
const { undo } = require("./effects.cjs");
const { beginRender, deferred, isElement, providedValues, withHooks } = require("./markup.cjs");
const { isMock } = require("./mocks.cjs");
const sites = require("./site.cjs");
const { see, seeResult } = require("./view.cjs");

const DEEPEST = 3;
const MOST_SLOTS = 80;
const MOST_KEPT = 2000;
const IDS = ["id", "_id", "key", "uuid", "slug"];
/** A value deeper than this is changed in place, which no memo can be expected to notice. */
const PROP_OR_FLAG = /^(\w+\.\w+|state\[\d+\])$/;
const COMPONENT = /:[A-Z]\w*$/;
/** A function that takes one of these goes on after it has returned, and would end the test early. */
const CONTINUATION = /^(callback|cb|done|next|resolve)$/;

/** Whether each function's last call gave a promise. */
const givesPromise = new Map();
/** The renders that have been sites in this test. React may repeat one any number of times. */
const renders = new Set();

const isScalar = (value) => value === null || ["boolean", "string"].includes(typeof value) || Number.isFinite(value);
const tagOf = (value) => Object.prototype.toString.call(value).slice(8, -1);

/** Whether it is the project's data, and not another package's live object. */
const isData = (value) =>
  isObject(value) && typeof value !== "function" && !types.isProxy(value) && !isElement(value) &&
  (Array.isArray(value) || isPlain(value) || Boolean(classOf(Object.getPrototypeOf(value))));

/** Notes how to put back all that can be reached from `root`, at the end of the trial. */
function keep(root) {
  const all = new Set([root]);
  for (const value of all) {
    let parts = [];
    if (types.isMap(value) || types.isSet(value)) {
      const entries = [...value.entries()];
      undo.push(() => (value.clear(), entries.forEach(([key, item]) => (value.set ? value.set(key, item) : value.add(item)))));
      parts = entries.map(([, item]) => item);
    } else if (isData(value)) {
      const fields = Object.getOwnPropertyDescriptors(value);
      undo.push(() => {
        for (const key of Reflect.ownKeys(value)) if (!(key in fields)) delete value[key];
        Object.defineProperties(value, fields);
      });
      parts = Object.values(fields).map((field) => field.value);
    }
    for (const part of parts) if (isObject(part) && all.size < MOST_KEPT) all.add(part);
  }
}

/** What a value holds, each with a way to replace it. `put` replaces the value itself. */
function partsOf([name, value, put]) {
  if (!isData(value)) return [];
  const place = classOf(Object.getPrototypeOf(value));
  const fields = Object.entries(Object.getOwnPropertyDescriptors(value)).filter(([key, field]) => field.enumerable && isPublic(key, place));
  return fields.slice(0, Array.isArray(value) ? 2 : 20).map(([key, field]) => {
    // React freezes props.
    const copy = (other) => Object.assign(Array.isArray(value) ? [] : Object.create(Object.getPrototypeOf(value)), value, { [key]: other });
    return [Array.isArray(value) ? `${name}[${key}]` : `${name}.${key}`, field.value, (other) => Reflect.set(value, key, other) || put(copy(other))];
  });
}

/** The list cut or filled to this length, with copies of its items that have ids of their own. */
function resized(list, length) {
  const another = (value, at) => (typeof value === "number" ? value + 900000 + at : `${value}${at}`);
  const copy = (item, at) =>
    isScalar(item) ? another(item, at) : { ...item, ...Object.fromEntries(IDS.filter((key) => key in item).map((key) => [key, another(item[key], at)])) };
  return Array.from({ length }, (_, at) => (at < list.length ? list[at] : copy(list[at % list.length], at)));
}

/** Calls from outside vary the lengths of lists, but cannot render. */
function lengthOf([name, value, put]) {
  const isItem = (item) => ["number", "string"].includes(typeof item) || (isData(item) && isPlain(item));
  const isList = Array.isArray(value) && value.length > 0 && value.every(isItem);
  return isList ? [[`${name}.length`, value.length, (length) => put(resized(value, length))]] : [];
}

/** The plain values in the arguments, the shallowest first. */
function slotsOf(named, isARender) {
  const found = [];
  let level = Object.entries(named).map(([name, value]) => [name, value, (other) => (named[name] = other)]);
  for (let depth = 0; depth <= DEEPEST; depth++) {
    found.push(...level.filter(([, value]) => isScalar(value)), ...(isARender ? level.flatMap(lengthOf) : []));
    level = level.slice(0, MOST_SLOTS).flatMap(partsOf);
  }
  return found.slice(0, MOST_SLOTS);
}

function brief(value) {
  if (typeof value === "function") return "() => {}";
  if (isElement(value)) return "<… />";
  const text = inspect(value, { depth: 2, breakLength: Infinity, compact: true, maxStringLength: 60, maxArrayLength: 4, customInspect: false });
  return text.length > 300 || text.includes("\n") ? `<${kindOfError(value)}>` : text;
}

class Call {
  constructor(id, run, receiver, args) {
    const { parameters, isAsync } = job.signatures[id];
    const names = args.map((_, at) => (parameters.indexOf(parameters[at]) === at ? parameters[at] : `argument${at + 1}`));
    if (COMPONENT.test(id) && names[0] === "options") names[0] = "props";
    const named = Object.fromEntries([...(receiver ? [["this", receiver]] : []), ...names.map((name, at) => [name, args[at]])]);
    const mayWait = isAsync || givesPromise.get(id);
    const provided = COMPONENT.test(id) && providedValues();
    const contexts = provided && Object.fromEntries(provided.map((value, at) => [`context${at + 1}`, value]));
    // The rows could not be put back if this call turned out to give a promise.
    Object.assign(this, { contexts, id, run, names, named, mayWait, isPassedOver: mayWait === undefined && database.needsWaiting() });
  }

  describe() {
    return { function: this.id };
  }

  text() {
    const [name, args] = [this.id.slice(this.id.lastIndexOf(":") + 1), this.names.map((key) => this.named[key])];
    if (!this.contexts || !isData(args[0])) return `${name}(${args.map(brief).join(", ")})`;
    return `<${name}${Object.entries(args[0]).map(([key, value]) => ` ${key}={${brief(value)}}`).join("")} />`;
  }

  slots() {
    return [this.named, this.contexts || {}].flatMap((named) => slotsOf(named, this.contexts));
  }

  set(slot, value) {
    // The other version may have another name for the parameter.
    const path = (name) => name.replace(/^[^.[]*/, "");
    const all = this.slots();
    const found = all.find(([name]) => name === slot) ?? all.find(([name]) => path(slot) && !slot.startsWith("state[") && path(name) === path(slot));
    found?.[2](value);
  }

  /** A caller may do so, which a function that hands out one shared value does not survive. */
  changeLastResult() {
    const { result } = this;
    if (!isData(result) || Object.values(this.named).includes(result)) return;
    keep(result);
    if (Array.isArray(result)) Reflect.set(result, result.length, result[0]);
    else if (isPlain(result)) Reflect.set(result, "changed", true);
  }

  *send({ number, slots }) {
    if (number === 0) keep([this.named, this.contexts]);
    else this.changeLastResult();
    Object.entries(slots).forEach(([slot, value]) => this.set(slot, value));
    const found = Object.fromEntries(this.slots().map(([name, value]) => [name, value]));
    const [text, timed] = [this.text(), (work) => withHooks(() => limited(work, job.seconds * 1000).value)];
    // The body of a request can be read only once.
    const args = this.names.map((name) => (tagOf(this.named[name]) === "Request" ? this.named[name].clone() : this.named[name]));
    const [varied, memos] = [Object.keys(slots), []];
    if (varied.length === 0) this.memos = memos;
    const earlier = varied.length > 0 && varied.every((slot) => PROP_OR_FLAG.test(slot) && !slot.startsWith("context")) && this.memos;
    let outcome;
    try {
      this.result = timed(() => beginRender(() => this.run(args), { wanted: slots, seen: found, memos, earlier }));
      if (types.isPromise(this.result)) {
        this.result = yield sites.guarded(this.result);
        const { status, headers } = tagOf(this.result) === "Response" ? this.result : {};
        if (status) this.result = { status, headers: Object.fromEntries(headers), body: yield sites.guarded(this.result.clone().text()) };
      }
      outcome = { outcome: "returned", value: timed(() => seeResult(this.result)) };
    } catch (error) {
      if (error instanceof TooSlow) throw error;
      outcome = { outcome: AMBIGUOUS_ERRORS.includes(kindOfError(error)) ? "crashed" : "refused", kind: kindOfRefusal(error) };
    }
    const after = Object.fromEntries(Object.entries(this.named).map(([name, value]) => [name, see(value)]));
    // The flags in a component's state are varied as its arguments are.
    const render = this.contexts && { arguments: { ...after, state: see(null) }, deferred: deferred().map((it) => describe(it)).join() };
    return { call: { ...outcome, text, arguments: after, ...render }, slots: found };
  }

  isWorthAVisit() {
    const goesOn = (name) => CONTINUATION.test(name) && typeof this.named[name] === "function" && !isMock(this.named[name]);
    const provided = providedValues();
    const render = provided && `${this.text()} ${inspect(provided, { depth: 3 })}`;
    return !this.names.some(goesOn) && !(render && (renders.has(render) || !renders.add(render)));
  }
}

function wrap(id, original, isMethod = false) {
  if (typeof original !== "function" || !job.signatures[id]) return original;
  return new Proxy(original, {
    apply(target, self, args) {
      const run = (given) => Reflect.apply(target, self, given);
      const site = sites.isWanted(id) && new Call(id, run, isMethod && self, args);
      if (!site || !site.isWorthAVisit()) return run(args);
      const leave = () => sites.leave(site);
      const own = () => {
        let result;
        try {
          return (result = run(args));
        } finally {
          givesPromise.set(id, types.isPromise(result));
          if (types.isPromise(result)) result.then(leave, leave);
          else leave();
        }
      };
      const trials = sites.visit(id, site);
      return trials ? trials.then(own) : own();
    },
  });
}

module.exports = { onTest: () => renders.clear(), wrap };
