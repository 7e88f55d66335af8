//! Reading takes work in proportion to a file's size. Work is counted in visits to nodes.

use std::cell::Cell;

thread_local!(static STEPS: Cell<u64> = const { Cell::new(0) });

pub fn count_step() {
    STEPS.set(STEPS.get() + 1);
}

/// A file's path, what it starts with, a piece to repeat with `@` as its number, and its end.
const SHAPES: &[(&str, &str, &str, &str)] = &[
    ("a.rs", "", "/// Doc @\n#[inline]\npub fn f@(x: u32) -> u32 { x + @ }\n", ""),
    ("a.rs", "", "#[test]\nfn t@() { for x in [1, @] { assert_eq!(f(x), @); } }\n", ""),
    (
        "a.rs",
        "",
        "#[cfg(any(test, unix))]\nstruct S@;\nimpl PartialEq for S@ { fn eq(&self, _: &S@) -> bool { true } }\n",
        "",
    ),
    ("a.rs", "fn f(x: u32) -> u32 { match x {\n", "@ => @,\n", "} }"),
    ("a.rs", "table! {\n", "A@ => (@, \"a\"), {b}\n", "}"),
    ("a.rs", "impl A {\n", "pub fn f@(&self) { todo!() }\n", "}"),
    (
        "a.py",
        "",
        "def f@(x):\n    try:\n        return g(x + @)\n    except Exception:\n        pass\n",
        "",
    ),
    ("a.py", "", "x = g(x, @)\n", ""),
    ("a.py", "", "# a comment\n", ""),
    ("a.py", "", "N@ = 'test_@'\nT@ = {@: @, 'k': 2}\nfrom m import n@\n", ""),
    ("a.py", "T = [\n", "    (@, {@: 'tests'}),\n", "]\n"),
    ("a.py", "", "C@ = [@, 2]\ndef test_@():\n    for c in C@:\n        assert f(c) == @\n", ""),
    ("a.py", "class A:\n", "    def m@(self, x):\n        return x in T or T[@]\n", ""),
    ("a.py", "def f(x):\n", "    if x == 'test_@':\n        return @\n", ""),
    (
        "a.go",
        "package a\n",
        "func TestF@(t *testing.T) { c := []int{@}; for _, x := range c { t.Error(x) } }\n",
        "",
    ),
    ("a.go", "package a\nvar T = map[int]string{\n", "@: \"a@\",\n", "}\n"),
    ("a.go", "package a\nconst (\n", "A@ = @\n", ")\n"),
    ("a.js", "", "test('t@', () => { expect(f(@)).toBe(@); });\n", ""),
    ("a.js", "", "function f@(a){return a==@?@:[a]};exports.f@=f@;", ""),
    ("a.js", "module.exports = {\n", "k@: [@],\n", "};"),
    ("a.ts", "export class A {\n", "m@(a: number): number { return a + @; }\n", "}"),
];

fn steps(&(path, start, piece, end): &(&str, &str, &str, &str), count: usize) -> u64 {
    let file = |numbers: std::ops::Range<usize>| {
        let pieces: String =
            numbers.map(|number| piece.replace('@', &number.to_string())).collect();
        format!("{start}{pieces}{end}").into_bytes()
    };
    let (old, new) = (file(100..100 + count), file(100 + count / 2..100 + count * 3 / 2));
    STEPS.set(0);
    super::properties::use_everything(path, &old, &new);
    STEPS.get()
}

#[test]
fn four_times_the_code_takes_about_four_times_the_work() {
    let growth =
        SHAPES.iter().map(|shape| (shape, steps(shape, 280) as f64 / steps(shape, 70) as f64));
    let steep: Vec<_> = growth.filter(|(_, growth)| *growth > 4.4).collect();
    assert!(steep.is_empty(), "{steep:#?}");
}
