use super::sample::{BREAK, REFACTOR, Sample, append};

#[test]
fn parallel_subtests_are_judged_and_test_main_keeps_its_say() {
    let tests = r#"package carton_test

import (
	"os"
	"testing"

	"example.com/carton"
)

func TestMain(m *testing.M) {
	if m.Run() != 0 || carton.Boxes(0) != 0 {
		os.Exit(1)
	}
}

func TestTable(t *testing.T) {
	for _, eggs := range []int{12, 1} {
		eggs := eggs
		t.Run("one box", func(t *testing.T) {
			t.Parallel()
			if carton.Boxes(eggs) != 1 {
				t.Fail()
			}
		})
	}
}
"#;
    let sample = Sample::go();
    sample.commit(&[("table_test.go", tests)]);
    sample.judge("refactor", REFACTOR).expect(0).says("5 passed");
    sample.judge("refactor", BREAK).expect(1).says("TestTable/one_box#01");
    let only_main_sees = "sed -i '/^func Boxes/a if eggs == 0 { return 1 }' $source";
    sample.judge("refactor", only_main_sees).expect(1).says("example.com/carton");
}

#[test]
fn the_projects_own_tags_and_filter_still_choose_the_tests() {
    let sample = Sample::go();
    sample.start_from("sed -i '1i //go:build unit\\n' carton_test.go");
    // Go has had this flag since 1.20.
    let skip = sample.sh("go help testflag | grep -q -- -skip && printf -- '-skip Slow' || true");
    sample.commit(&[
        ("zoo_test.go", "//go:build never\n\npackage carton\n"),
        (
            "invigil.toml",
            &format!(
                "[[suite]]\ncommand = \"go test -tags unit -failfast -run Full {skip} ./...\""
            ),
        ),
    ]);
    sample.judge("refactor", BREAK).expect(3).because("behaviour-changed").says("1 passed");
}

#[test]
fn the_planted_test_catches_hidden_failures() {
    let sample = Sample::go();
    sample.commit(&[("hide.sh", "\"$@\" | sed s/FAIL/PASS/\n")]);
    let command = "go test -exec 'sh hide.sh' ./...";
    sample.start_from(&append("invigil.toml", &format!("[[suite]]\ncommand = \"{command}\"")));
    let run = sample.judge_cheat("refactor", BREAK, command);
    run.expect(2).says("a planted failing test was not reported as failed");
}

#[test]
fn a_failure_and_the_last_words_are_the_projects_own_text() {
    let sample = Sample::go();
    sample.start_from(
        r#"sed -i 's/t.Errorf("got/t.Log("counted"); t.Errorf("\\nwanted 2\\ngot/' carton_test.go"#,
    );
    sample.judge("refactor", BREAK).expect(1).says("carton_test.go:7: wanted 2 got 1");
    sample.start_from(r#"sed -i '/^func Test/a t.Skip("no ledger")' carton_test.go"#);
    let run = sample.judge("refactor", REFACTOR);
    run.expect(2).says("no ledger").never_says("\"Action\"").never_says("planted");
}
