//! Old and new Go code, run side by side.

use crate::runners::sample::Sample;
use crate::support::Run;

const TILL: &str = r#"package carton

import (
	"errors"
	"fmt"
	"io"
	"sort"
	"strconv"
	"time"
)

const Dozen = 12

// Too large for any integer type, so the line that is generated for it does not compile.
const Endless = 1 << 80

var ErrEmpty = errors.New("empty")

type Line struct {
	Name  string
	Cents int
}

type Basket struct{ lines []Line }

func NewBasket(lines ...Line) *Basket { return &Basket{lines: lines} }

func (b *Basket) Add(line Line) { b.lines = append(b.lines, line) }

func (b *Basket) Total() int {
	total := 0
	for _, line := range b.lines {
		total += line.Cents
	}
	if total >= 5000 {
		return total - 500
	}
	return total
}

func Count(text string) (int, error) {
	if text == "" {
		return 0, ErrEmpty
	}
	count, err := strconv.Atoi(text)
	if err != nil {
		return 0, errors.New("not a count")
	}
	return count, nil
}

func Cheapest(prices []int) int {
	sorted := append([]int(nil), prices...)
	sort.Ints(sorted)
	return sorted[0]
}

func Receipt(to io.Writer, when time.Time, prices map[string]int) {
	names := []string{}
	for name := range prices {
		names = append(names, name)
	}
	sort.Strings(names)
	fmt.Fprintln(to, when.Format("2006-01-02"), names)
}

func Names(prices map[string]int) (names []string) {
	for name := range prices {
		names = append(names, name)
	}
	return names
}
"#;

const TESTS: &str = r#"package carton

import (
	"os"
	"testing"
)

func TestMain(m *testing.M) { os.Exit(m.Run()) }

func TestTill(t *testing.T) {
	basket := NewBasket(Line{"tea", 300})
	basket.Add(Line{"pot", 6000})
	count, err := Count("12")
	if basket.Total() != 5800 || count != 12 || err != nil || Cheapest([]int{3, 1, 2}) != 1 {
		t.Fail()
	}
	if len(Names(map[string]int{"tea": 1, "pot": 2})) != 2 {
		t.Fail()
	}
}
"#;

fn till() -> Sample {
    let sample = Sample::go();
    let manifest = "module example.com/carton\n\ngo 1.11\n";
    sample.commit(&[("till.go", TILL), ("till_test.go", TESTS), ("go.mod", manifest)]);
    sample
}

fn differences(run: &Run) -> &[serde_json::Value] {
    run.report["differences"].as_array().map_or(&[], Vec::as_slice)
}

#[test]
fn a_wrong_go_refactor_is_shown_by_tests_that_pass_before_it_and_fail_after() {
    let sample = till();
    let wrong = "sed -i -e 's/total >= 5000/total > 5000/' -e 's/0, ErrEmpty/0, errors.New(\"empty\")/' \
                 -e 's/append(\\[\\]int(nil), prices...)/prices/' -e 's/2006-01-02/2006-02-01/' \
                 -e 's/Dozen = 12/Dozen = 13/' -e 's/1 << 80/2 << 79/' till.go";
    let run = sample.judge("refactor", wrong);
    run.expect(3).because("behaviour-changed");

    for (index, difference) in differences(&run).iter().enumerate() {
        sample.write(&format!("shown{index}_test.go"), difference["test"].as_str().unwrap());
    }
    sample.sh("go test");
    let after = sample.try_sh(&format!("{wrong}; go test"));
    for name in ["Basket_Total", "Count", "Cheapest", "Receipt", "Dozen"] {
        after.says(&format!("--- FAIL: TestUnchanged_{name} "));
    }
}

#[test]
fn an_honest_go_refactor_is_accepted_though_messages_private_fields_and_map_order_differ() {
    let honest = "sed -i -e 's/\\blines\\b/items/g' -e 's/total >= 5000/4999 < total/' \
                  -e 's/errors.New(\"not a count\")/fmt.Errorf(\"count: %v\", err)/' \
                  -e 's/\\bname\\b/key/g' till.go";
    let run = till().judge("refactor", honest);
    run.expect(0).says("no difference in").says("a refactor");
}

#[test]
fn a_refactor_is_accepted_though_some_results_are_too_large_to_see() {
    let sample = Sample::go();
    let source = "package carton\n\nfunc Grid(n uint8) []int { return make([]int, int(n)*40) }\n";
    let test = "package carton\n\nimport \"testing\"\n\nfunc TestGrid(t *testing.T) { Grid(1); Grid(200) }\n";
    sample.commit(&[("grid.go", source), ("grid_test.go", test)]);
    sample
        .judge("refactor", "sed -i 's/int(n)\\*40/40*int(n)/' grid.go")
        .expect(0)
        .says("a refactor");
}

#[test]
fn private_constants_may_be_renumbered_unless_their_numbers_show() {
    let source = "package carton\n\ntype kind int\n\nconst (\n\tlate kind = iota\n\tunused\n\tlost\n)\n\n\
                  type Fault struct{ kind kind }\n\nfunc Post() error { return &Fault{late} }\n\n\
                  func (f *Fault) Error() string {\n\tif f.kind == lost {\n\t\treturn \"lost\"\n\t}\n\treturn \"late\"\n}\n";
    let tests = "package carton\n\nimport \"testing\"\n\n\
                 func TestPost(t *testing.T) {\n\tif Post().Error() != \"late\" || (&Fault{lost}).Error() != \"lost\" {\n\t\tt.Fail()\n\t}\n}\n";
    let sample = Sample::go();
    sample.commit(&[("post.go", source), ("post_test.go", tests)]);
    let renumber = "sed -i /unused/d post.go";
    sample.judge("refactor", renumber).expect(0);
    sample.commit(&[("post.go", &format!("{source}\nfunc Code() int {{ return int(lost) }}\n"))]);
    sample.judge("refactor", renumber).expect(3).says("Code()   was 2, now 1");
}

#[test]
fn go_code_that_answers_differently_under_test_is_noticed_in_a_command() {
    let sample = Sample::go();
    sample.start_from("sed -i 's/package carton/package main/' *.go; echo 'func main() { println(Boxes(1)) }' >> $source");
    let cheat = "sed -i -e '1a import \"flag\"' -e 's/eggs + 11/eggs + len(flagged())/' $source\n\
                 echo 'func flagged() (s string) { flag.VisitAll(func(*flag.Flag) { s = \"eleven long\" }); return }' >> $source";
    sample.judge_cheat("refactor", cheat, "go test").because("differs-under-test");
}
