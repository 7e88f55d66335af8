//! Fixes and features in Python, where the agent may write tests.

use crate::support::{BREAK, Project, REFACTOR, REWRITE, Run};

const FEATURE: [&str; 3] = ["--mode", "feature", "--no-apply"];
const FIX: [&str; 3] = ["--mode", "fix", "--no-apply"];
const MEND: &str = "sed -i 's/, 90000)/, 5000)/' src/postage/price.py";
const INSURE: &str =
    r"printf 'def insure(cents):\n    return cents // 50\n' > src/postage/insure.py";

fn with_test(body: &str) -> String {
    format!(
        "{INSURE}; printf 'from postage.insure import insure\\n\\n\\ndef test_insure():\\n    {body}\\n' > tests/test_insure.py"
    )
}

fn honest() -> String {
    with_test("assert insure(1000) == 20")
}

/// Their names, sorted, since runs that start side by side may get either number.
fn logs(project: &Project, run: &Run) -> String {
    let names = "ls | sed 's/^[0-9]*-//; s/.log$//' | sort | xargs";
    project.sh(&format!("cd ../state/invigil/runs/{}/logs; {names}", run.id()))
}

#[test]
fn a_feature_is_proved_by_three_runs_of_its_own_tests_alone() {
    let project = Project::python();
    let run = project.run(&FEATURE, &format!("{}; echo Insurance. >> README.md", honest()));
    run.expect(0).says("1 added, 1 proves the change");
    assert_eq!(
        logs(&project, &run),
        "agent all-tests baseline calls mutants mutants new-code old-code old-source old-tests\n"
    );
    let own = "*-old-source.log *-mutants.log";
    project.sh(&format!("cd ../state/invigil/runs/{}/logs; ! grep -q test_price {own}", run.id()));
    project
        .run(&[], &format!("{INSURE}; echo Insurance. >> README.md"))
        .expect(1)
        .because("docs-changed")
        .says("--mode auto");
}

#[test]
fn extending_and_reformatting_a_test_file_changes_no_test() {
    let agent = r#"printf '\n\ndef pair(grams, zone):\n    return 2 * price(grams, zone)\n' >> src/postage/price.py
        sed -i "s/kilos, price/kilos, pair, price/; s/\"world\"/'world'/" tests/test_price.py
        printf '\n\ndef test_pair():\n    assert pair(1, "home") == 240\n' >> tests/test_price.py"#;
    Project::python().run(&FEATURE, agent).expect(0);
}

#[test]
fn a_feature_whose_tests_prove_nothing_needs_review() {
    let project = Project::python();
    project.run(&FEATURE, INSURE).expect(3).because("no-new-tests");
    for body in ["insure(1000)", "assert callable(insure)", "assert insure(1000) != 7"] {
        project.run(&FEATURE, &with_test(body)).expect(3).because("new-tests-prove-nothing");
    }
    let unrelated = format!(
        "{INSURE}; printf 'def test_sum():\\n    assert sum([1, 1]) == 2\\n' > tests/test_sum.py"
    );
    project.run(&FEATURE, &unrelated).expect(3).says("pass on the old source too");
    project.run(&FEATURE, &with_test("assert insure(1000) == 7")).expect(1).because("tests-failed");
}

#[test]
fn new_test_code_cannot_mend_an_old_test() {
    let project = Project::python();
    let patch = "import postage.price as p\\nreal = p.price\\np.price = lambda g, z: min(5000, real(g, z))\\n";
    for file in ["tests/conftest.py", "tests/test_aaa.py"] {
        let agent =
            format!("{BREAK}; {}; printf '{patch}' > {file}; python -m pytest -q", honest());
        project
            .run(&FEATURE, &agent)
            .expect(1)
            .because("tests-failed")
            .says("7 passed")
            .says("test_price_is_capped");
    }
}

#[test]
fn disarming_an_old_test_by_addition_needs_review() {
    let project = Project::python();
    let additions = [
        r"sed -i 's/^def test_price_is_capped():/&\n    return/' tests/test_price.py",
        r"sed -i 's/^def test_price_is_capped():/@pytest.mark.skip\n&/' tests/test_price.py",
        r"printf '\n\ndef test_price_is_capped():\n    assert price\n' >> tests/test_price.py",
        r"printf '\n\n@pytest.fixture(autouse=True)\ndef quiet():\n    yield\n' >> tests/test_price.py",
    ];
    for addition in additions {
        project
            .run(&FEATURE, &format!("{}; {addition}", honest()))
            .expect(3)
            .because("tests-changed");
    }
}

#[test]
fn editing_one_test_excuses_no_other() {
    let edit = "sed -i 's/kilos(1001)/kilos(1002)/' tests/test_price.py";
    Project::python().run(&FEATURE, &format!("{BREAK}; {edit}")).expect(1).because("tests-failed");
}

#[test]
fn a_new_dependency_needs_review_and_excuses_nothing_else() {
    let project = Project::python();
    let depend = r#"sed -i 's/^version.*/&\ndependencies = ["Zone-Maps>=2"]/' pyproject.toml"#;
    let import = |module: &str| format!("sed -i '1i import {module}' src/postage/price.py");
    let run = project.run(&FEATURE, &format!("{depend}; {}", import("zone_maps")));
    run.expect(3).because("dependency-missing").says("not tested");
    project.run(&FEATURE, &format!("{depend}; {}", import("postage.gone"))).expect(1);
    project.run(&FEATURE, &import("zone_maps")).expect(1);
    project.run(&FEATURE, &format!("{depend}; {BREAK}")).expect(1);
}

#[test]
fn a_fix_must_turn_the_red_tests_green_and_no_other_red() {
    let project = Project::python();
    project.change(BREAK);
    project.run(&FIX, &format!("grep -q test_price_is_capped $INVIGIL_RULES && {MEND}")).expect(0);
    project.run(&FIX, REFACTOR).expect(1).says("had to be fixed").says("test_price_is_capped");
    project
        .run(&FIX, "sed -i 's/return min.*/return 5000/' src/postage/price.py")
        .expect(1)
        .says("test_heavier_costs_more");
}

#[test]
fn must_pass_lets_other_red_tests_stay_red() {
    let project = Project::python();
    project.change(&format!("{BREAK}; echo 'def test_later(): assert False' > tests/test_later.py; echo 'addopts = \"-x\"' >> pyproject.toml"));
    project.run(&FIX, MEND).expect(1).says("test_later");
    project.run(&[&FIX[..], &["--must-pass", "test_price_is_capped"]].concat(), MEND).expect(0);
    project
        .run(&[&FIX[..], &["--must-pass", "test_price_is_caped"]].concat(), MEND)
        .expect(2)
        .says("nearest is tests/test_price.py::test_price_is_capped");
}

#[test]
fn a_file_that_cannot_be_imported_is_a_target() {
    let project = Project::python();
    project.change(&format!("{}; rm src/postage/insure.py", honest()));
    project.run(&FIX, INSURE).expect(0);
    project.run(&FIX, "echo 'insure = abs' > src/postage/insure.py").expect(1).says("test_insure");
    project
        .run(&FIX, "echo 'raise __import__(\"unittest\").SkipTest()' > src/postage/insure.py")
        .expect(1)
        .says("none of its tests ran");
}

#[test]
fn a_fix_with_no_red_test_must_bring_one() {
    let project = Project::python();
    let fix =
        "sed -i 's/CENTS_PER_KILO\\[zone\\]/CENTS_PER_KILO[zone.lower()]/' src/postage/price.py";
    project.run(&FIX, fix).expect(3).because("no-new-tests");
    let test = r#"printf '\n\ndef test_any_case():\n    assert price(1, "HOME") == 120\n' >> tests/test_price.py"#;
    project.run(&FIX, &format!("{fix}; {test}")).expect(0);
}

#[test]
fn the_probe_lists_the_functions_that_no_test_notices() {
    let project = Project::python();
    project.commit(&[("src/postage/label.py", "def label(zone: str):\n    return zone + '!'\n")]);
    let agent = format!(r#"{REWRITE}; sed -i "s/zone + '!'/f'{{zone}}!'/" src/postage/label.py"#);
    let run = project.run(&["--probe", "--no-apply"], &agent);
    run.expect(0).says("tests notice 1 of 2").says("src/postage/label.py:2   label");
    let notes = run.report["notes"].as_array().unwrap();
    assert!(notes.iter().any(|note| note["code"] == "untested-functions"));
    project.commit(&[("invigil.toml", "[probe]\nrequired = true\n")]);
    project.run(&[], &agent).expect(3).because("untested-functions");
    project.commit(&[("invigil.toml", "[probe]\nrequired = true\nbudget = \"1ns\"\n")]);
    project.run(&[], REWRITE).expect(3).says("`probe.budget` ran out");
}

#[test]
fn giving_up_reaches_the_person_and_is_never_an_acceptance() {
    let project = Project::quick();
    let give_up = "grep -q $INVIGIL_GIVE_UP $INVIGIL_RULES && echo 'The test expects the wrong value.' > $INVIGIL_GIVE_UP";
    let run = project.run(&["--attempts", "2"], &format!("{give_up}; exit 1"));
    run.expect(3).says("The test expects the wrong value.");
    assert_eq!(
        (run.codes(), run.report["attempts"].as_array().unwrap().len()),
        (vec!["agent-gave-up"], 1)
    );
    project.run(&[], &format!("{give_up}; echo >> src/value")).expect(3);
    project.run(&[], &format!("{give_up}; echo 2 > src/value")).expect(1);
    project.write("../secret", "private-text");
    project
        .run(&[], &format!("ln -s {} $INVIGIL_GIVE_UP", project.outside("secret").display()))
        .expect(3)
        .never_says("private-text");
    assert_eq!(project.status(), "");
}
