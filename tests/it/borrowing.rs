//! What a workspace gets from the checkout's untracked folders.

use crate::support::Project;

const EDIT: &str = "echo new >> src/value";

#[test]
fn no_borrowed_folder_lends_a_dotenv_file_or_another_repositorys_remotes() {
    let project = Project::quick();
    project.commit(&[(".gitignore", ".venv\nnode_modules\ntarget\ndata\n"), ("Cargo.toml", "")]);
    project.sh("/usr/bin/python3 -m venv --without-pip .venv
         for folder in .venv/src/dep $(echo .venv/lib/*/site-packages)/dep node_modules/dep target/dep data/dep; do
             mkdir -p $folder/.git; echo secret | tee $folder/.git/config $folder/.env; echo open > $folder/code
         done");
    let search = "grep -rlx secret .venv node_modules target data | wc -l | sed 's/^/secrets /'
                  grep -rlx open .venv node_modules target data | wc -l | sed 's/^/others /'";
    assert_eq!(project.sh(search), "secrets 10\nothers 5\n");
    // The one that is left is the dotenv file of the folder that the user names.
    let run = project.run(&["--no-apply", "--borrow", "data"], &format!("{search}\n{EDIT}"));
    run.expect(0).says("secrets 1\nothers 5\n");
}

#[test]
fn a_build_among_the_packages_that_is_newer_than_the_snapshot_is_made_again() {
    let project = Project::quick().enlarged();
    let rules = "test: node_modules/.cache/value\n\tgrep -q ^1 $<\n\
                 node_modules/.cache/value: src/value\n\tmkdir -p $(@D); cp $< $@\n";
    project.commit(&[
        (".gitignore", "node_modules\n"),
        ("Makefile", rules),
        ("src/value", "2\n"),
        ("invigil.toml", "[[suite]]\ncommand = \"make test\"\n"),
    ]);
    project.sh("mkdir node_modules");
    project.run(&[], EDIT).expect(2);
    project.sh("echo 1 > src/value; make test; git checkout -q .");
    project.run(&[], EDIT).expect(2);
}

#[test]
fn a_worktree_inside_a_checkout_finds_the_packages_above_it() {
    let policy = "[[suite]]\ncommand = \"test $(rate) = $(cat src/value) && node -e 'require(\\\"rates\\\")'\"\n";
    let mut project = Project::with(&[
        (".gitignore", "node_modules\nnested\n"),
        ("package.json", "{}"),
        ("src/value", "1\n"),
        ("invigil.toml", policy),
    ]);
    project.sh("mkdir -p node_modules/.bin node_modules/rates; cd node_modules; touch rates/index.js
         echo secret > rates/.env; printf '#!/bin/sh\\necho 1\\n' > .bin/rate; chmod +x .bin/rate; cd ..
         git worktree add -q nested/job; git worktree add -q ../beside");
    let main = project.root.clone();
    project.root = main.join("nested/job");
    let agent =
        "echo 2 > src/value; cd ../../node_modules/rates; echo more > index.js; cat .env; true";
    project.run(&[], agent).expect(1).never_says("secret");
    assert_eq!(project.read("../../node_modules/rates/index.js"), "");
    project.root = project.outside("beside");
    project.run(&[], "echo 2 > src/value").expect(2);
}
