//! Putting an accepted patch in the checkout harms nothing of the user's.

use crate::support::{Project, Run, is_root};

const EDIT: &str = "echo new >> src/value";

/// A run of `agent`, during which the user does `meanwhile`.
fn run_while(project: &Project, flags: &[&str], agent: &str, meanwhile: &str) -> Run {
    let started = project.start(flags, &format!("echo ready; read go; {agent}")).until("ready");
    project.sh(meanwhile);
    started.finish()
}

#[track_caller]
fn is_held_back(run: &Run, code: &str) {
    run.expect(4).because(code);
    assert!(run.report["verdict"] == "accepted" && run.report["applied"] == false);
}

#[test]
fn an_edit_keeps_the_mode_owner_acl_and_attributes() {
    let project = Project::quick();
    project.change("cd src; for name in script private shared plain; do echo 1 > $name; done; chmod 744 script");
    project.sh(
        "cd src; chmod 640 private; [ $(id -u) != 0 ] || chown 4321:4322 private
         setfacl -m u:4321:rw,g::-,o::- shared; setfattr -n user.origin -v mine shared; setfacl -dm u:4322:rw .",
    );
    let look = "getfacl -n src/*; getfattr -d src/*";
    let before = project.sh(look);
    project.run(&[], "sed -i s/1/11/ src/*").expect(0);
    assert_eq!((project.sh(look), project.sh("cat src/* | uniq")), (before, "11\n".into()));
}

#[test]
fn a_colleagues_file_stays_theirs() {
    if !is_root() {
        return;
    }
    let mut project = Project::quick();
    project.give_to(4321);
    project.sh("chown 4322:4321 src/value; chmod 660 src/value");
    let as_user = "PATH=/usr/bin:/bin setpriv --reuid 4321 --regid 4321 --clear-groups $INVIGIL";
    project.sh(&format!("{as_user} run -- sh -c '{EDIT}'"));
    assert_eq!(
        project.sh("stat -c '%u %g %a' src/value; cat src/value; ls -A src"),
        "4322 4321 660\n1\nnew\nvalue\n"
    );
}

#[test]
fn a_change_of_line_endings_is_a_conflict_unless_it_was_gits_own() {
    let project = Project::quick();
    for attributes in ["", "src/* text"] {
        project.commit(&[(".gitattributes", attributes)]);
        is_held_back(
            &run_while(&project, &[], EDIT, "sed -i 's/$/\\r/' src/value"),
            "checkout-changed",
        );
        assert_eq!(project.read("src/value"), "1\r\n");
        project.sh("rm src/value; git checkout -q .");
    }
    // git would now write CRLF, but it wrote this file earlier.
    project.sh("git config core.autocrlf true; echo 'tests/* -text' > .git/info/attributes");
    let run = project.run(&[], "printf 'new\\r\\n' >> src/value");
    project.call(&["apply", run.expect(0).id()]).expect(0).says("already applied");
    assert_eq!(project.read("src/value"), "1\nnew\n");
}

#[test]
fn a_checkout_that_has_moved_is_patched_only_when_asked_and_told() {
    let project = Project::quick();
    is_held_back(&run_while(&project, &[], EDIT, "git switch -qc other"), "checkout-changed");
    let run = run_while(&project, &[], EDIT, "git commit -q --allow-empty -m later");
    is_held_back(run.says("HEAD has moved"), "checkout-changed");
    assert_eq!(project.status(), "");
    project.call(&["apply", run.id()]).expect(0).says("applied with HEAD on other");
    project.sh("git checkout -q .");
    project.run(&["--base", "main"], EDIT).expect(0).says("applied with HEAD on other");
}

#[test]
fn a_failed_delivery_keeps_the_verdict_and_can_be_made_up_for() {
    let project = Project::quick();
    let run = run_while(&project, &["--branch", "taken"], EDIT, "git branch taken");
    is_held_back(run.says("made meanwhile"), "delivery-failed");
    project.call(&["apply", run.id()]).expect(0);
    assert_eq!(project.sh("cat src/value; git diff main taken"), "1\nnew\n");
}

#[test]
fn a_file_outside_a_sparse_checkout_gets_a_remedy_that_works() {
    let project = Project::quick();
    project.commit(&[("src/far/edited", "1\n"), ("src/far/deleted", "2\n")]);
    project.sh("git sparse-checkout set tests src/near");
    let run = project.run(&[], "echo >> src/far/edited; rm src/far/deleted");
    is_held_back(run.says("src/far/deleted").says("git sparse-checkout add"), "delivery-failed");
    project.sh(&format!("git sparse-checkout add src/far; $INVIGIL apply {}", run.id()));
    assert_eq!(project.status(), " D src/far/deleted\n M src/far/edited\n");
}

#[test]
fn an_emptied_folder_goes_unless_the_user_is_in_it() {
    let project = Project::quick();
    project.commit(&[("src/here/file", "1\n"), ("src/there/file", "2\n")]);
    project.sh(
        "cd src/here; $INVIGIL run -- sh -c \"cd $(git rev-parse --show-toplevel); rm -r src/*/\"",
    );
    assert_eq!(project.sh("find src | sort"), "src\nsrc/here\nsrc/value\n");
}

#[test]
fn an_error_of_the_system_names_its_path_and_what_was_being_done() {
    let project = Project::quick();
    let run = run_while(&project, &[], EDIT, "rm -r ../state; touch ../state");
    let message = run.expect(2).report["reasons"][0]["message"].as_str().unwrap();
    let state = project.outside("state");
    assert!(
        message.contains("failed to") && message.contains(state.to_str().unwrap()),
        "{message}"
    );
}

#[test]
fn a_branch_has_the_line_endings_that_git_add_would_give() {
    let project = Project::quick();
    project.commit(&[("src/crlf", "a\r\nb\r\n"), ("src/mixed", "a\r\nb\n"), ("src/lf", "a\nb\n")]);
    let edit = r"sed -i s/a/c/ src/crlf src/mixed; printf 'c\r\n' > src/lf";
    let settings = [
        "git config core.autocrlf input",
        "echo '* text=auto' > .git/info/attributes",
        "echo '* text' > .git/info/attributes",
    ];
    for (number, setting) in settings.into_iter().enumerate() {
        project.sh(setting);
        let branch = format!("agent-{number}");
        project.run(&["--base=HEAD", "--branch", &branch], edit).expect(0);
        let added = project.sh(&format!("{edit}; git add -A; git write-tree; git reset -q --hard"));
        assert_eq!(project.sh(&format!("git rev-parse {branch}^{{tree}}")), added, "{setting}");
    }
}
