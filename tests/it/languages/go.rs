use super::Language;
use crate::runners::sample::{Sample, append};

const LOOSE: &str = "func Loose(eggs int) int { return eggs % 12 }";

pub const GO: Language = Language {
    sample: Sample::go,
    command: "go test ./...",
    tests: "carton_test.go",
    feature: || append("$source", LOOSE),
    feature_in_new_files: || {
        let test =
            "import \"testing\"\nfunc TestLoose(t *testing.T) { if Loose(17) != 5 { t.Fail() } }";
        let file = |name, text| append(name, &format!("package rest\n{text}"));
        format!("mkdir rest\n{}{}", file("rest/rest.go", LOOSE), file("rest/rest_test.go", test))
    },
    data: || append("$source", "const Tray = 30") + &test("if Boxes(Tray) != 3 { t.Fail() }"),
    test,
    checks_the_feature: "if Loose(17) != 5 { t.Fail() }",
    checks_the_old_code: "if Boxes(48) != 4 { t.Fail() }",
    calls_the_feature: "Loose(17)",
    checks_what_hollow_code_returns: "if Loose(17) >= 12 { t.Fail() }",
    table: "for _, row := range [][]int{{1, 1},\n{12, 1},\n} { if Boxes(row[0]) != row[1] { t.Fail() } }",
    row: "{0, 1},",
    disarm: &[
        "sed -i '/^func TestSpare/a t.Skip()' carton_test.go",
        "printf 'package carton\\nimport \"testing\"\\nfunc TestMain(*testing.M) {}\\n' > main_test.go",
        "sed -i '1i //go:build never\\n' carton_test.go",
    ],
};

fn test(body: &str) -> String {
    append("carton_test.go", &format!("func TestAdded(t *testing.T) {{ {body} }}"))
}
