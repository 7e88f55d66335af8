"""The real projects whose verdicts scripts/bench times, and three patches for each."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from support import bench_projects as projects


@dataclass(frozen=True)
class Subject:
    """In each new text, NAME stands for a name that no earlier patch had."""

    title: str
    make: Callable[[Path], Path]
    command: list[str]
    source: str
    # Code in `source`, and two things to put in its place.
    body: str
    refactored: str
    broken: str
    # A function to add to `source`, and a test of it to add to `tests`.
    feature: str
    tests: str
    test: str


RUST_FEATURE = "\n/// Doubles a number.\npub fn twice(NAME: u32) -> u32 {\n    2 * NAME\n}\n"
RUST_TEST = "\n#[test]\nfn twice_doubles() {\n    assert_eq!(twice(4), 8);\n}\n"
SUBJECTS = {
    "python": Subject(
        title=f"{projects.PYTHON_PROJECT} {projects.PYTHON_VERSION}",
        make=projects.python_project,
        command=projects.PYTEST,
        source="more_itertools/recipes.py",
        body="return list(islice(iterable, n))",
        refactored="NAME = islice(iterable, n); return list(NAME)",
        broken="NAME = islice(iterable, n); return list(NAME)[1:]",
        feature="\n\ndef twice(NAME):\n    return [2 * item for item in NAME]\n",
        tests="tests/test_recipes.py",
        test="\n\nclass TwiceTests(TestCase):\n    def test_twice(self):\n"
        "        self.assertEqual(mi.recipes.twice([1, 4]), [2, 8])\n",
    ),
    "typescript": Subject(
        title=f"zod {projects.ZOD_VERSION}",
        make=projects.zod,
        command=["node_modules/.bin/vitest", "run"],
        source="src/v3/types.ts",
        body="return (valInt % stepInt) / 10 ** decCount;",
        refactored="const NAME = valInt % stepInt;\n  return NAME / 10 ** decCount;",
        broken="const NAME = valInt % stepInt;\n  return (NAME + 1) / 10 ** decCount;",
        feature="\nexport function twice(NAME: number[]): number[] {\n"
        "  return NAME.map((item) => 2 * item);\n}\n",
        tests="src/v3/tests/array.test.ts",
        test='\ntest("twice", () => {\n  expect(z.twice([1, 4])).toEqual([2, 8]);\n});\n',
    ),
    "rust": Subject(
        title="aho-corasick 1.1.3",
        make=lambda store: projects.crate(store, "aho-corasick", "1.1.3"),
        command=["cargo", "test", "--offline"],
        source="src/util/prefilter.rs",
        body="b.to_ascii_lowercase()",
        refactored="let NAME = b | 0x20;\n        NAME",
        broken="let NAME = b | 0x21;\n        NAME",
        feature=RUST_FEATURE,
        tests="src/util/prefilter.rs",
        test=RUST_TEST,
    ),
    # Half of this suite's time is the build.
    "short": Subject(
        title="regex-syntax 0.8.5",
        make=lambda store: projects.crate(store, "regex-syntax", "0.8.5"),
        command=["cargo", "test", "--offline"],
        source="src/lib.rs",
        body="escape_into(text, &mut quoted);",
        refactored="let NAME = &mut quoted;\n    escape_into(text, NAME);",
        broken="let NAME = &mut quoted;\n    escape_into(&text[1..], NAME);",
        feature=RUST_FEATURE,
        tests="src/lib.rs",
        test=RUST_TEST,
    ),
}
