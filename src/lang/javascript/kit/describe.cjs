// Turns values into the gate's plain data. Under jest they belong to another realm, so nothing
// here uses `instanceof`.
"use strict";
const { types } = require("node:util");
const { classOf } = require("./places.cjs");

const DEEPEST = 20;
const MOST_VALUES = 4000;
const LONGEST_TEXT = 50000;
const LONE_SURROGATE = /\p{Surrogate}/u;
const KEYWORDS = /^(async|await|function|return|const|let|var|if|else|typeof|instanceof|in|of|for|new|throw|void|true|false|null)$/;
const PURE_GLOBALS = /^(undefined|NaN|Infinity|Math|Number|String|Boolean|Array|Object|JSON|Promise|Error|TypeError|parseInt|parseFloat)$/;

/** What stands for each callback that the server made: the list of its calls. */
const callsOf = new WeakMap();

const text = (v) => ({ t: "text", v });
const opaque = (kind, said = "") => ({ t: "opaque", kind, text: Buffer.from(said).toString() });
const recipe = (name, ...args) => ({ t: "made", by: { function: name, args } });
const isObject = (value) => Object(value) === value;
const nameOf = (value) => String(Object.getPrototypeOf(value)?.constructor?.name ?? "Object");
const isError = (value) => types.isNativeError(value) || (isObject(value) && "stack" in value && "message" in value && !isPlain(value));
const isThenable = (value) => isObject(value) && typeof value.then === "function";
const isIterator = (value) =>
  isObject(value) && typeof value.next === "function" && (Symbol.iterator in value || Symbol.asyncIterator in value);

function isPlain(value) {
  const prototype = Object.getPrototypeOf(value);
  if (prototype === null) return true;
  const isBare = Object.getPrototypeOf(prototype) === null;
  return isBare && (prototype.constructor?.name === "Object" || Reflect.ownKeys(prototype).length === 0);
}

function primitive(value) {
  switch (typeof value) {
    case "boolean":
      return { t: "bool", v: value };
    case "number":
      if (Object.is(value, -0)) return { t: "float", v: "-0.0" };
      if (Number.isSafeInteger(value)) return { t: "int", v: String(value), width: "double" };
      return { t: "float", v: String(value).replace("Infinity", "inf") };
    case "bigint":
      return BigInt.asIntN(64, value) === value ? { t: "int", v: String(value), width: "i64" } : { t: "named", name: `${value}n` };
    case "string":
      if (value.length > LONGEST_TEXT) return opaque("string", `${value.length} characters`);
      return LONE_SURROGATE.test(value) ? { t: "named", name: JSON.stringify(value) } : text(value);
    case "symbol":
      return opaque("Symbol", value.description);
    default:
      return { t: "null", kind: value === undefined ? "undefined" : "" };
  }
}

/** Whether a function's source means the same anywhere, as `(a, b) => a - b` does. */
function standsAlone(source) {
  const head = /^(?:async\s*)?(?:function\s*[\w$]*\s*\(([^)]*)\)|\(([^)]*)\)\s*=>|([\w$]+)\s*=>)/.exec(source);
  if (!head || source.length > 300 || /[`\n].*\/\/|`/s.test(source)) return false;
  const own = (head[1] ?? head[2] ?? head[3]).match(/[\w$]+/g) ?? [];
  const body = source.slice(head[0].length).replace(/"[^"]*"|'[^']*'|(?<!\.)\.[\w$]+|[{,]\s*[\w$]+\s*:/g, " ");
  const names = body.match(/(?<![\w$])[A-Za-z_$][\w$]*/g) ?? [];
  return names.every((name) => own.includes(name) || KEYWORDS.test(name) || PURE_GLOBALS.test(name));
}

/** What results and arguments have in common. */
class Walk {
  open = new Set();
  room = MOST_VALUES;

  of(value) {
    this.room -= 1;
    if (!isObject(value)) return primitive(value);
    if (this.open.has(value)) return this.unknown("cycle");
    if (this.open.size >= DEEPEST || this.room < 0) return this.unknown("large");
    this.open.add(value);
    try {
      return typeof value === "function" ? this.callable(value) : this.object(value);
    } finally {
      this.open.delete(value);
    }
  }

  unknown(kind, said) {
    return opaque(kind, said);
  }

  object(value) {
    const size = Array.isArray(value) || types.isTypedArray(value) ? value.length : 0;
    if (size > this.room) return this.unknown("large", `${size} items`);
    const all = (items) => Array.from(items, (item) => this.of(item));
    if (Array.isArray(value)) return { t: "seq", kind: "Array", items: all(value) };
    if (types.isUint8Array(value)) return { t: "bytes", kind: nameOf(value), v: [...value] };
    if (types.isTypedArray(value)) return { t: "seq", kind: nameOf(value), items: all(value) };
    if (types.isAnyArrayBuffer(value)) return { ...this.of(new Uint8Array(value)), kind: "ArrayBuffer" };
    if (types.isRegExp(value)) return { t: "named", name: Buffer.from(String(value)).toString() };
    const place = classOf(Object.getPrototypeOf(value));
    if (place) return this.instance(value, place);
    if (types.isSet(value)) return { t: "set", kind: "Set", items: all(value) };
    if (types.isMap(value)) return { t: "map", kind: "Map", entries: Array.from(value, all) };
    if (isPlain(value)) return { t: "map", kind: "Object", entries: this.fields(value).map(([key, v]) => [primitive(key), v]) };
    return this.foreign(value);
  }
}

const isPublic = (key, place) => !key.startsWith("_") && !place?.hidden.includes(key) && !LONE_SURROGATE.test(key);

/** What a caller can see of a value. */
class Result extends Walk {
  static seesPrivate = false;

  /** `mayTouch` allows running getters. Without it, `isWhole` says whether any was needed. */
  constructor(mayTouch) {
    super();
    Object.assign(this, { mayTouch, isWhole: true });
  }

  callable(value) {
    return callsOf.has(value) ? { t: "seq", kind: "calls", items: [...callsOf.get(value)] } : opaque("function");
  }

  /** A field that is `undefined` reads the same as none. */
  fields(value, keys = Object.keys(value)) {
    return keys.flatMap((key) => {
      if (!this.mayTouch && !("value" in (Object.getOwnPropertyDescriptor(value, key) ?? {}))) {
        this.isWhole = false;
        return [];
      }
      try {
        const field = value[key];
        return field === undefined ? [] : [[key, this.of(field)]];
      } catch {
        return [[key, opaque("error")]];
      }
    });
  }

  /** A getter counts as a field, since one may rightly become the other. Methods do not count. */
  instance(value, place) {
    if (isError(value)) return opaque(nameOf(value));
    const keys = new Set(Object.keys(value).filter((key) => typeof Object.getOwnPropertyDescriptor(value, key).value !== "function"));
    const owners = [];
    for (let prototype = Object.getPrototypeOf(value); classOf(prototype); prototype = Object.getPrototypeOf(prototype)) {
      owners.push(classOf(prototype));
      for (const [key, { get }] of Object.entries(Object.getOwnPropertyDescriptors(prototype))) if (get) keys.add(key);
    }
    const fields = this.fields(value, [...keys].filter((key) => Result.seesPrivate || owners.every((owner) => isPublic(key, owner))).sort());
    if (types.isMap(value) || types.isSet(value)) fields.push(["entries", this.of(new Map(value.entries()))]);
    return { t: "record", kind: place.id, fields };
  }

  foreign(value) {
    const kind = nameOf(value);
    if (types.isDate(value)) return opaque("Date", Number.isNaN(+value) ? "invalid" : value.toISOString());
    if (kind === "URL" || kind === "URLSearchParams" || types.isBoxedPrimitive(value)) return opaque(kind, String(value));
    if (isError(value)) return opaque(kind);
    if (isIterator(value)) return opaque("iterator");
    if (isThenable(value)) return opaque("Promise");
    return { t: "record", kind, fields: this.fields(value, Object.keys(value).filter((key) => isPublic(key)).sort()) };
  }
}

/** How to build a value again. `recipes` has those of the instances whose making was seen. */
class Input extends Walk {
  /** Whether the rebuilt value can be expected to act as this one does. */
  isFaithful = true;

  constructor(recipes) {
    super();
    this.recipes = recipes;
  }

  unknown(kind, said) {
    this.isFaithful = false;
    return opaque(kind, said);
  }

  callable(value) {
    const source = Function.prototype.toString.call(value);
    if (source.includes("[native code]") && PURE_GLOBALS.test(value.name)) return { t: "named", name: value.name };
    if (standsAlone(source)) return { t: "named", name: source.replace(/\s*\n\s*/g, " ") };
    this.isFaithful = false;
    if (source.startsWith("class")) return opaque("class");
    return types.isAsyncFunction(value) ? recipe("async", { t: "stub" }) : { t: "stub" };
  }

  object(value) {
    return types.isProxy(value) ? this.unknown("Proxy") : super.object(value);
  }

  fields(value) {
    const own = Object.entries(Object.getOwnPropertyDescriptors(value)).filter(([, { enumerable }]) => enumerable);
    return own.map(([key, field]) => [key, "value" in field ? this.of(field.value) : this.unknown("getter")]);
  }

  instance(value, place) {
    const known = this.recipes.get(value);
    if (known) {
      this.isFaithful &&= known.isFaithful;
      return { t: "made", by: known.by, then: [...known.then] };
    }
    // Private fields may rightly differ in the other version, so only a constructor can fill them.
    const isOpen = place.hidden.length === 0 && Object.keys(value).every((key) => isPublic(key));
    return isOpen ? { t: "record", kind: place.id, fields: this.fields(value) } : this.unknown(place.id);
  }

  foreign(value) {
    const kind = nameOf(value);
    if (types.isDate(value)) return recipe("Date", primitive(value.getTime()));
    if (kind === "URL" || kind === "URLSearchParams") return recipe(kind, text(String(value)));
    if (/^(Type|Range|Syntax)?Error$/.test(kind)) return recipe(kind, primitive(value.message));
    return this.unknown(kind);
  }
}

/** The language throws these on nonsense, and code also throws them on purpose. */
const AMBIGUOUS_ERRORS = ["TypeError", "RangeError", "ReferenceError"];
const kindOfError = (error) => (isObject(error) ? nameOf(error) : typeof error);

/** The same, and then the fields by which a caller tells this error from others of its class. */
function kindOfRefusal(error) {
  const codes = ["code", "exitCode", "status", "statusCode"].flatMap((name) => {
    const value = isObject(error) ? Object.getOwnPropertyDescriptor(error, name)?.value : undefined;
    const isCode = Number.isInteger(value) || (typeof value === "string" && /^[\w.-]+$/.test(value));
    return isCode ? [`${name}=${JSON.stringify(value)}`] : [];
  });
  return [kindOfError(error), ...codes].join(" ");
}

module.exports = { AMBIGUOUS_ERRORS, Input, Result, callsOf, isIterator, isObject, isPlain, isPublic, isThenable, kindOfError, kindOfRefusal, opaque };
