// Renders React elements to markup in the middle of the test's own render, where the providers
// above a component hold their values. State is as at first, and no effect or handler runs:
// those are only noted.
"use strict";
const { describe } = require("./deferred.cjs");

const DEEPEST = 400;
const NOTHING = () => {};
/** React's renderers introduce themselves to its developer tools, with their place for hooks. */
let renderers = [];
/** The handlers, effects and state of the render so far. */
let deferred = [];
/** For the component that is the site: the flags in its state, the values to give them, and its memos. */
let flags;

function attach(realm) {
  renderers = [];
  const inject = (renderer) => renderers.push(renderer);
  realm.__REACT_DEVTOOLS_GLOBAL_HOOK__ ??= { supportsFiber: true, inject, onCommitFiberRoot: NOTHING, onCommitFiberUnmount: NOTHING };
}

const tagOf = (value) => (typeof value?.$$typeof === "symbol" ? value.$$typeof.description : "");
const isElement = (value) => /^react\.(.*element|portal)$/.test(tagOf(value));

/** React 19 has a context as its own provider, and earlier versions as its own consumer. */
const contextOf = (type) => type._context ?? type;
const valueKey = (context) => (context._currentRenderer2 ? "_currentValue2" : "_currentValue");
const readContext = (type) => contextOf(type)[valueKey(contextOf(type))];

function state(first) {
  const name = flags && typeof first === "boolean" && `state[${flags.count++}]`;
  if (name) flags.seen[name] = first = flags.wanted[name] ?? first;
  deferred.push({ state: first });
  return [first, NOTHING];
}

const effect = (work, inputs) => void deferred.push({ work, inputs });

/** React keeps a memo for as long as its inputs stay. A value that has changed meanwhile is then stale. */
function memo(value, inputs) {
  if (!flags || !inputs) return value;
  const at = flags.memos.push({ value, inputs }) - 1;
  const before = flags.earlier?.[at];
  const isKept = before?.inputs.length === inputs.length && inputs.every((it, place) => Object.is(it, before.inputs[place]));
  if (isKept && describe(before.value) !== describe(value)) deferred.push("a stale memo");
  return value;
}

const HOOKS = {
  readContext,
  use: (usable) => (usable.then ? usable.value : readContext(usable)),
  useActionState: (action, first) => (effect(action), [...state(first), false]),
  useCallback: memo,
  useContext: readContext,
  useDeferredValue: (value) => value,
  useEffect: effect,
  useEffectEvent: (callback) => callback,
  useHostTransitionStatus: () => ({ pending: false }),
  useId: () => "id",
  useImperativeHandle: (_, make) => effect(make),
  useInsertionEffect: effect,
  useLayoutEffect: effect,
  useMemo: (make, inputs) => memo(make(), inputs),
  useMemoCache: (size) => Array(size).fill(Symbol.for("react.memo_cache_sentinel")),
  useOptimistic: (value) => [value, NOTHING],
  useReducer: (reduce, first, start) => (effect(reduce), state(start ? start(first) : first)),
  useRef: (current) => ({ current }),
  useState: (first) => state(typeof first === "function" ? first() : first),
  useSyncExternalStore: (_, snapshot) => snapshot(),
  useTransition: () => [false, NOTHING],
};
const dispatcher = new Proxy(HOOKS, { get: (hooks, name) => hooks[name] ?? NOTHING });

function replacing(owner, key, value, work) {
  const own = owner[key];
  owner[key] = value;
  try {
    return work();
  } finally {
    owner[key] = own;
  }
}

/** Does the work with hooks that leave the test's own render as it is. */
function withHooks(work) {
  const place = renderers.at(-1)?.currentDispatcherRef;
  return place ? replacing(place, "H" in place ? "H" : "current", dispatcher, work) : work();
}

/**
 * Calls the component that is the site. `seen` gets the flags in its state, which `wanted` may set.
 * `memos` gets its memos, which are checked against those of an `earlier` render.
 */
function beginRender(work, { wanted, seen, memos, earlier }) {
  [deferred, flags] = [[], { wanted, seen, memos, earlier, count: 0 }];
  try {
    return work();
  } finally {
    flags = undefined;
  }
}

/** The values of the providers above the component that is rendering. `undefined` if none is rendering. */
function providedValues() {
  const [rendering, values] = [renderers.map((renderer) => renderer.getCurrentFiber?.()).find(Boolean), []];
  for (let fiber = rendering; fiber; fiber = fiber.return) {
    if (/context|provider/.test(tagOf(fiber.type))) values.push(fiber.memoizedProps?.value);
  }
  return rendering && values;
}

const escaped = (text) => String(text).replace(/[&<>']/g, (mark) => `&#${mark.charCodeAt(0)};`);

function attribute([name, value]) {
  if (typeof value === "function") deferred.push({ [name]: value });
  if (["children", "ref", "dangerouslySetInnerHTML"].includes(name) || value === undefined || value === null) return "";
  if (typeof value === "function") return ` ${name}`;
  if (typeof value === "boolean" && !name.includes("-")) return value ? ` ${name}` : "";
  if (name === "className") value = String(value).split(/\s+/).filter(Boolean).sort().join(" ");
  if (name === "style") value = Object.entries(value).filter(([, it]) => (it ?? "") !== "").map((pair) => pair.join(": ")).sort().join("; ");
  return value === "" && ["className", "style"].includes(name) ? "" : ` ${name.replace("className", "class")}='${escaped(value)}'`;
}

function ofClass(Class, props) {
  const context = Class.contextType ? readContext(Class.contextType) : {};
  const instance = Object.assign(new Class(props, context), { props, context });
  instance.state = { ...instance.state, ...Class.getDerivedStateFromProps?.(props, instance.state ?? {}) };
  return instance.render();
}

/** A component with state may use its props in ways that this render does not show. */
function ofComponent(type, props) {
  const [before, isClass] = [deferred.length, type.prototype?.isReactComponent];
  const result = isClass ? ofClass(type, props) : type(props, null);
  if (isClass || deferred.slice(before).some((it) => "state" in it)) deferred.push(props);
  return result;
}

/** A handler is shown by its name alone. */
function markup(node, depth = 0) {
  const inner = (child) => markup(child, depth + 1);
  if (depth > DEEPEST) throw new RangeError("the components nest without end");
  if (["string", "number", "bigint"].includes(typeof node)) return escaped(node);
  if (!isElement(node)) return node?.[Symbol.iterator] ? Array.from(node, inner).join("") : "";
  const { type, props = node } = node;
  if (typeof type === "string") {
    const attributes = Object.entries(props).sort(([one], [other]) => one.localeCompare(other)).map(attribute).sort().join("");
    return `<${type}${attributes}>${props.dangerouslySetInnerHTML?.__html ?? inner(props.children)}</${type}>`;
  }
  if (typeof type === "function") return inner(ofComponent(type, props));
  const as = (other) => inner({ $$typeof: node.$$typeof, type: other, props });
  switch (tagOf(type)) {
    case "react.forward_ref":
      return inner(ofComponent(type.render, props));
    case "react.memo":
      return as(type.type);
    case "react.lazy":
      return as(type._init(type._payload));
    case "react.context":
    case "react.consumer":
    case "react.provider":
      if (!("value" in props)) return inner(props.children(readContext(type)));
      deferred.push({ provided: props.value });
      return replacing(contextOf(type), valueKey(contextOf(type)), props.value, () => inner(props.children));
    default:
      return inner(props.children);
  }
}

module.exports = { attach, beginRender, deferred: () => deferred, isElement, markup, providedValues, withHooks };
