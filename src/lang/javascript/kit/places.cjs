// Where the project's definitions are. Each rewritten file says so as it loads, since most of them
// cannot be reached from outside it.
"use strict";

/** By `path:name`: `holder()` gives the definition, or the object that has it under `key`. */
const places = new Map();
const classes = new Map();

const keyOf = (key) => (key?.startsWith("@@") ? Symbol[key.slice(2)] : (key ?? undefined));

function define(id, holder, { key, role, hidden = [] }) {
  const place = { id, holder, key: keyOf(key), role, hidden };
  places.set(id, place);
  if (role === "Constructor") classes.set(id, place);
}

const valueAt = ({ holder, key }) => (key === undefined ? holder() : holder()[key]);

/** The place of the project's class that has this prototype. */
function classOf(prototype) {
  for (const place of classes.values()) {
    try {
      if (valueAt(place).prototype === prototype) return place;
    } catch {
      // Its file has not run that far.
    }
  }
  return undefined;
}

module.exports = { classOf, define, places, valueAt };
