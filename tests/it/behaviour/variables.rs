//! What a function writes to its module's variables, where its result does not show that.

use crate::runners::sample::Sample;

/// Each edit stores the trimmed value in two steps, and the first one under the wrong key.
fn only_the_wrong_write_is_stopped(
    sample: &Sample,
    path: &str,
    old: &str,
    [wrong, right]: [&str; 2],
) {
    let source = sample.read(path);
    sample.write(path, &source.replace(old, wrong));
    sample.check(&[]).expect(3).because("behaviour-changed").says("\"b\"); store   was ");
    sample.write(path, &source.replace(old, right));
    sample.check(&[]).expect(0);
}

#[test]
fn in_python_and_a_cache_that_nothing_else_reads_is_left_out() {
    let source = "store = {}\n_cache = {}\n\n\ndef add(key, value):\n    \
        store[key] = _cache[key] = value.strip()\n    return len(key)\n";
    let test = "import unittest, lib\n\n\nclass T(unittest.TestCase):\n    \
        def test(self):\n        self.assertEqual(lib.add('a', 'b'), 1)\n";
    let sample = Sample::of(&[("lib.py", source), ("test_lib.py", test)]);
    let edits = [
        "clean = value.strip()\n    store[clean] = _cache[key] = key",
        "clean = value.strip()\n    store[key] = _cache[value] = clean",
    ];
    only_the_wrong_write_is_stopped(
        &sample,
        "lib.py",
        "store[key] = _cache[key] = value.strip()",
        edits,
    );
}

#[test]
fn in_javascript() {
    let source = "const store = new Map();\nexports.get = (key) => store.get(key);\n\
        exports.add = (key, value) => {\n  store.set(key, value.trim());\n  return key.length;\n};\n";
    let sample = Sample::of(&[
        ("lib.js", source),
        ("lib.test.js", "require('node:test')('it', () => void require('./lib').add('a', 'b'));\n"),
        ("package.json", r#"{"scripts": {"test": "node --test"}}"#),
    ]);
    let edits = [
        "const clean = value.trim();\n  store.set(clean, key);",
        "const clean = value.trim();\n  store.set(key, clean);",
    ];
    only_the_wrong_write_is_stopped(&sample, "lib.js", "store.set(key, value.trim());", edits);
}

#[test]
fn in_go() {
    let source = "package carton\n\nimport \"strings\"\n\nvar store = map[string]string{}\n\n\
        func Get(key string) string { return store[key] }\n\n\
        func Add(key, value string) int {\n\tstore[key] = strings.TrimSpace(value)\n\treturn len(key)\n}\n";
    let test = "package carton\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) { Add(\"a\", \"b\") }\n";
    let sample = Sample::go();
    sample.commit(&[("lib.go", source), ("lib_test.go", test)]);
    let edits = [
        "clean := strings.TrimSpace(value)\n\tstore[clean] = key",
        "clean := strings.TrimSpace(value)\n\tstore[key] = clean",
    ];
    only_the_wrong_write_is_stopped(
        &sample,
        "lib.go",
        "store[key] = strings.TrimSpace(value)",
        edits,
    );
}
