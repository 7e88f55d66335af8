// Stops the test at a request or a call, and does the gate's bidding there.
//
// `compare/inside/protocol.rs` describes the messages. A call cannot always wait for a promise, so
// the work is written as generators: `drive` runs one at once, up to the first promise that it yields.
"use strict";
const { closeSync, mkdirSync, openSync, readSync, rmdirSync, writeSync } = require("node:fs");
const { clearTimeout, setTimeout } = require("node:timers");
const { types } = require("node:util");
const { TooSlow } = require("../limited.cjs");
const job = require("../job.json");
const clock = require("./clock.cjs");
const database = require("./database.cjs");
const effects = require("./effects.cjs");
const { around } = require("./hooks.cjs");
const { see } = require("./view.cjs");

const { parse, stringify } = JSON;
const TURN = "/tmp/.invigil-node-turn";
/** The probes in the source report this global as their test. */
const RUNNING_TEST = Symbol.for("invigil.test");
/** The tests' hand-written fakes report their calls to this one. */
const TOLD = Symbol.for("invigil.told");
const MOST_CALLS_OF_A_FAKE = 20;
const ESCAPED = ["uncaughtException", "unhandledRejection"];

/** The tests' global object, the running test, and how many sites of each name it has had. */
let [realm, test] = [globalThis, ""];
const counts = new Map();
/** The site whose trials, or whose own request or call, are under way. */
let current;
/** Ends the send that is under way, with an error that nothing caught. */
let crash = () => {};

function drive(steps, step = steps.next()) {
  while (!step.done && !types.isPromise(step.value)) step = steps.next(step.value);
  if (step.done) return undefined;
  return step.value.then((value) => drive(steps, steps.next(value)), (error) => drive(steps, steps.throw(error)));
}

/** The promise, which fails early if the send takes too long or an error escapes from it. */
function guarded(promise) {
  let timer;
  const failure = new Promise((_, reject) => {
    [crash, timer] = [reject, setTimeout(() => reject(new TooSlow()), job.seconds * 1000)];
  });
  return Promise.race([promise, failure]).finally(() => clearTimeout(timer));
}

/** The test's own request has the time and the random numbers of a first send in the first round. */
function moveTo(site, seed, number, later = 0) {
  clock.set(site.began + 1000 * (1 + number + later));
  clock.reseed(`${test} ${site.began} ${seed} ${number}`);
}

const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));

function* send(site, command) {
  moveTo(site, job.seed, command.number, command.later);
  realm[RUNNING_TEST] = command.name;
  const [stop, queries] = [effects.watch(realm, command.slots), database.record()];
  const fakes = Object.create(null);
  realm[TOLD] = (name, args) => {
    // Outside a request, such a function is as likely to be a plain callback.
    if (command.request && (fakes[name] ??= []).length < MOST_CALLS_OF_A_FAKE) fakes[name].push(Array.from(args, see));
  };
  let [answer, seen] = [];
  try {
    answer = yield* site.send(command);
  } catch (error) {
    return { error: error instanceof TooSlow ? "it did not return" : String(error?.message) };
  } finally {
    [seen, realm[RUNNING_TEST], realm[TOLD]] = [stop(), "", undefined];
  }
  if (answer.call) answer.call.output = seen.output.slice(0, 4096);
  const mocks = mapValues(seen.mocks, (calls) => calls.map((args) => Array.from(args, see)));
  return { ...answer, queries, mocks, fakes, effects: mapValues(seen.effects, see), slots: { ...seen.slots, ...answer.slots }, is_cut_off: seen.isCutOff };
}

function* obey(site, command) {
  switch (command.do) {
    case "begin":
      yield* database.begin();
      return {};
    case "end":
      yield* database.end();
      effects.putBack();
      return { ended: true };
    case "keep":
      [site.kept, effects.undo.length] = [site.last, 0];
      return {};
    case "sql":
      return yield* database.run(command.statements);
    case "log-in":
      return { request: site.logIn(command.request, command.user) };
    default:
      return yield* send(site, command);
  }
}

/** Only one command is ever under way. */
function listen(pipe) {
  const parts = [];
  while (parts.at(-1)?.at(-1) !== 10) {
    const part = Buffer.allocUnsafe(1 << 16);
    const count = readSync(pipe, part);
    if (count === 0) return { do: "leave" };
    parts.push(part.subarray(0, count));
  }
  return parse(Buffer.concat(parts));
}

function say(pipe, message) {
  const line = stringify(message, (_, value) => (typeof value === "string" ? Buffer.from(value).toString() : value));
  for (let rest = Buffer.from(`${line}\n`); rest.length > 0; ) rest = rest.subarray(writeSync(pipe, rest));
}

/** Tests may run in several processes, which take turns. */
function takeTurn() {
  for (;;) {
    try {
      return mkdirSync(TURN);
    } catch (error) {
      if (error.code !== "EEXIST") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    }
  }
}

function* converse(site, number) {
  const [commands, replies] = [openSync("/run/invigil/commands", "r"), openSync("/run/invigil/replies", "w")];
  // The runner would blame the test for an error that escapes from a trial.
  const release = around(process, "emit", (call, [event, error]) => (ESCAPED.includes(event) ? (crash(error), true) : call()));
  takeTurn();
  clock.togglePause();
  try {
    say(replies, { site: { test, number, forks: false, database: yield* database.open(site.mayWait), ...site.describe() } });
    for (let command; (command = listen(commands)).do !== "leave"; ) say(replies, yield* obey(site, command));
    yield* database.close();
  } catch {
    // Nothing that goes wrong here is the test's concern.
  } finally {
    [commands, replies].forEach((pipe) => closeSync(pipe));
    rmdirSync(TURN);
    release();
    clock.togglePause();
    realm[RUNNING_TEST] = test;
    moveTo(site, 0, 0);
  }
}

/** Whether a request or a call with this name would be a site. */
function isWanted(name) {
  const count = counts.get(name) ?? 0;
  return Boolean(test) && !current && (count < job.most_visits || count < job.more_visits[test]);
}

/**
 * Holds the test at the site. Gives a promise if the trials are not over on returning. Nothing else
 * is a site until `leave` is called, at the end of the test's own request or call.
 */
function visit(name, site) {
  const number = counts.get(name) ?? 0;
  counts.set(name, number + 1);
  current = Object.assign(site, { began: clock.now() });
  site.trials = site.isPassedOver ? undefined : drive(converse(site, number));
  return site.trials;
}

function leave(site) {
  if (current !== site) return;
  current = undefined;
  clock.reseed(`after ${test} ${site.began}`);
}

/** `name` is empty between tests. */
function onTest(global, name) {
  [realm, current] = [global, undefined];
  clock.set(clock.now() + 1000);
  clock.reseed(`${name || test} ${clock.now()}`);
  test = name;
  counts.clear();
}

module.exports = { current: () => current, guarded, isWanted, leave, onTest, visit };
