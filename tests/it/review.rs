//! What a reviewer is shown of a run: in a terminal, on a page, and in a job's summary.

use crate::support::Project;

const MARKUP: &str = "</span><script>alert(1)</script>";

/// A long patch that is proven, but for one line.
fn judged() -> Project {
    let tests = "import unittest\nimport shop\n\n\nclass T(unittest.TestCase):\n    \
        def test_old(self):\n        self.assertEqual(shop.fee(1), 2)\n";
    let source = "def fee(n):\n    return n + 1\n\n\ndef tax(n):\n    return n * 2\n";
    let mut project = Project::with(&[
        (".gitignore", "__pycache__\n"),
        ("shop.py", source),
        ("test_shop.py", tests),
    ]);
    let table = String::from_iter((0..40).map(|n| format!("        {n},\n")));
    let added = format!("\n\ndef sizes():  # {MARKUP}\n    return [\n{table}    ]\n");
    project.write("shop.py", &(source.replace("n * 2", "n * 3") + &added));
    let test = "\n    def test_new(self):\n        self.assertEqual(sum(shop.sizes()), 780)\n";
    project.write("test_shop.py", &format!("{tests}{test}"));
    let summary = project.outside("summary").display().to_string();
    project.variables.insert("GITHUB_ACTIONS".into(), "true".into());
    project.variables.insert("GITHUB_STEP_SUMMARY".into(), summary);
    project.check(&["--mode", "auto"]).expect(3);
    project
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest =
            rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in its place:\n{text}")).1;
    }
}

#[test]
fn the_lines_that_need_a_person_come_first_and_the_rest_have_their_evidence() {
    let project = judged();
    let (unread, read) =
        ("? none            6 +    return n * 3", "  proven         50 +        39,");
    let shown = project.call(&["show"]).stdout;
    let legend = "proven      a test fails without it";
    assert_in_order(
        &shown,
        &["to read: 2 of 50 changed lines", unread, "difference:", "patch:", read, legend],
    );

    let summary = project.read("../summary");
    assert_in_order(&summary, &["### behaviour-changed", unread, "### Differences", "### Steps"]);
    assert!(!summary.contains(read), "{summary}");

    project.call(&["show", "--html", "../page.html"]).expect(0);
    let page = project.read("../page.html");
    let parts = [
        "Lines to read",
        "unread\"><b>none</b><i>6</i>",
        "Differences",
        "The patch",
        "&lt;script&gt;",
    ];
    assert_in_order(&page, &parts);
    assert!(!page.contains("<script") && !page.contains("://"), "{page}");
    project.call(&["show", "--html", "../none/page.html"]).expect(2).says("cannot write --html");
}

#[test]
fn a_damaged_patch_gives_no_page_but_the_rest_of_its_run_is_shown() {
    let project = Project::quick();
    project.run(&[], "echo new >> src/value");
    project.call(&["show"]).expect(0).says("+new");
    project.sh("for blob in ../state/invigil/runs/*/blobs/*; do echo other > $blob; done");
    project
        .call(&["show"])
        .says("not the one that was judged")
        .says("agent.log")
        .never_says("+other");
    project.call(&["show", "--html", "../page.html"]).expect(2).says("not the one that was judged");
}
