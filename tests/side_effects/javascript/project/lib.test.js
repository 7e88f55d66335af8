const assert = require("node:assert");
const { test } = require("node:test");
const lib = require("./lib");

test("results", () => {
  assert.deepEqual([lib.add("a", "b"), lib.keep("a", "b"), lib.check(1, 1)], [1, 1, 1]);
  assert.deepEqual([lib.save("a"), lib.later(1, () => {}), lib.adder(1).count], [1, 1, 1]);
  assert.equal(lib.choose("a"), 1);
  assert.throws(() => lib.check(1, 2));
});
