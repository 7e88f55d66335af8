// Answers the gate's calls, outside any test runner.
"use strict";
const { openSync, readSync, writeSync } = require("node:fs");
const { join } = require("node:path");
const { StringDecoder } = require("node:string_decoder");
const { setImmediate: nextTurn, setTimeout: pause } = require("node:timers/promises");
const { prepare } = require("./build.cjs");
const { Result, isIterator, isThenable, kindOfError, kindOfRefusal, opaque } = require("./describe.cjs");
const { TooSlow, limited } = require("./limited.cjs");
const { load } = require("./load.cjs");
const world = require("./world.cjs");
const job = require("./job.json");

const { parse, stringify } = JSON;
const { cpuUsage, hrtime } = process;
const SHARED_MILLISECONDS = 20;
const MOST_ITEMS = 100;
const MOST_TURNS = 5000;
const LOAD_MILLISECONDS = 20000;
/** A call that really waits takes as long as many others. The gate counts 1,000 units as one. */
const WORK_OF_WAITING = 30000;

let work = 0;

/** Waits for a promise, skipping the time that it would only sleep. */
async function settled(promise, timeout) {
  let isOver = false;
  const outcome = Promise.resolve(promise).finally(() => (isOver = true));
  outcome.catch(() => {});
  for (let turns = 0, waited = 0; ; turns++) {
    // Every promise that is ready runs before this one, and no timer does.
    await nextTurn();
    if (isOver) return outcome;
    if (turns > MOST_TURNS || waited > timeout) throw new TooSlow();
    if (limited(world.skipAhead, timeout).value) continue;
    waited += await pause(5, 5);
    work = WORK_OF_WAITING;
  }
}

async function drained(iterator, timeout) {
  const [items, result] = [[], new Result(true)];
  try {
    while (items.length < MOST_ITEMS) {
      let step = limited(() => iterator.next(), timeout).value;
      if (isThenable(step)) step = await settled(step, timeout);
      if (step.done) break;
      items.push(result.of(step.value));
    }
  } catch (error) {
    if (error instanceof TooSlow || world.isAccident(error)) throw error;
    items.push(opaque(kindOfError(error)));
  }
  return { t: "seq", kind: "iterator", items };
}

const firstLine = (error) => Buffer.from(String(error?.message ?? error).split("\n")[0].slice(0, 200)).toString();
const unfit = (error) => ({ outcome: "unfit", why: firstLine(error) });

/** The observation, or a function that finishes it if the call gave a promise or an iterator. */
function observe(call) {
  const look = (value) => new Result(true).of(value);
  let inputs;
  const ended = (outcome) => ({ ...outcome, output: world.printed(), effects: world.hasEffects(), work, after: inputs.map(look) });
  const failed = (error) =>
    ended(world.isAccident(error) ? { outcome: "crashed", kind: kindOfError(error) } : { outcome: "refused", kind: kindOfRefusal(error) });
  const later = (value) => async (timeout) => {
    try {
      const result = isThenable(value) ? await settled(value, timeout) : value;
      const items = isIterator(result) && (await drained(result, timeout));
      return limited(() => ended({ outcome: "returned", value: items || look(result) }), timeout).value;
    } catch (error) {
      if (error instanceof TooSlow) throw error;
      return limited(() => failed(error), timeout).value;
    }
  };
  let value;
  try {
    work = 0;
    world.reset();
    const prepared = prepare(call);
    inputs = prepared.inputs;
    value = prepared.run();
  } catch (error) {
    return inputs ? failed(error) : unfit(error);
  }
  return isThenable(value) || isIterator(value) ? later(value) : ended({ outcome: "returned", value: look(value) });
}

/** Why each file that was asked for did not load, or `undefined` if it did. */
const failures = new Map();

async function loadOnce(path) {
  if (failures.has(path)) return;
  const { exit } = process;
  process.exit = () => {
    throw new Error("it exits when it is loaded");
  };
  const failure = await settled(load(join(job.root, path)), LOAD_MILLISECONDS).catch((error) => `${path} did not load: ${firstLine(error)}`);
  failures.set(path, failure);
  process.exit = exit;
}

/** The request, with the files that define what it names. */
function read(line) {
  const paths = [];
  const request = parse(line, (key, value) => {
    const isPlace = (key === "function" || key === "kind") && typeof value === "string" && value.includes(":");
    if (isPlace) paths.push(value.slice(0, value.lastIndexOf(":")));
    return value;
  });
  return { ...request, paths, timeout: job.callMilliseconds };
}

function* batchesOf(pipe) {
  const [buffer, decoder] = [Buffer.alloc(1 << 16), new StringDecoder()];
  let rest = "";
  for (let count; (count = readSync(pipe, buffer)) > 0; ) {
    const lines = (rest + decoder.write(buffer.subarray(0, count))).split("\n");
    rest = lines.pop();
    yield lines.map(read);
  }
}

const [calls, answers] = [openSync(job.calls, "r"), openSync(job.answers, "a")];

function say(line) {
  for (let rest = Buffer.from(`${line}\n`); rest.length > 0; ) rest = rest.subarray(writeSync(answers, rest));
}

/** Answers the first of the requests, and takes it off the list. */
function answer(requests, observation) {
  const { id } = requests[0];
  const said = stringify({ id, ...observation });
  say(Buffer.byteLength(said) < job.longestLine ? said : stringify({ id, outcome: "returned", value: opaque("large") }));
  requests.shift();
}

/** Setting a time limit costs a thread, so quick calls share one. Stops at a call that must be awaited. */
function answerSome(requests) {
  const start = hrtime.bigint();
  while (requests.length > 0 && hrtime.bigint() - start < SHARED_MILLISECONDS * 1e6) {
    const failure = requests[0].paths.map((path) => failures.get(path)).find(Boolean);
    Result.seesPrivate = Boolean(requests[0].private);
    const seen = failure ? unfit(failure) : observe(requests[0].call);
    if (typeof seen === "function") return seen;
    answer(requests, seen);
  }
  return undefined;
}

async function answerAll(requests) {
  for (const path of requests.flatMap(({ paths }) => paths)) await loadOnce(path);
  while (requests.length > 0) {
    const before = cpuUsage();
    try {
      const finish = limited(() => answerSome(requests), requests[0].timeout + SHARED_MILLISECONDS).value;
      if (finish) answer(requests, await finish(requests[0].timeout));
    } catch (error) {
      if (requests.length === 0) return;
      const { user, system } = cpuUsage(before);
      // The limit is on processor time, so a call that a busy machine kept waiting gets another turn.
      const wasStarved = (user + system) / 1000 < job.callMilliseconds / 2 && requests[0].timeout === job.callMilliseconds;
      if (!(error instanceof TooSlow)) answer(requests, unfit(error));
      else if (wasStarved) requests[0].timeout *= 3;
      else answer(requests, { outcome: "gave-up", why: "did not finish" });
    }
  }
}

async function main() {
  // What fails after its call has been answered is no part of any answer.
  process.on("uncaughtException", () => {}).on("unhandledRejection", () => {});
  for (const path of job.files) await loadOnce(path);
  say("ready");
  for (const requests of batchesOf(calls)) await answerAll(requests);
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
