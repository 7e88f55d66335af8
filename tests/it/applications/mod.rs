//! Careless and honest patches to small web applications, whose own tests let them all through.

mod go;
mod javascript;
mod python;

use std::path::Path;

use crate::support::{Project, Run};

/// A repository with the files of this folder of ours.
fn copy_of(folder: &str) -> Project {
    let project = Project::with(&[(".gitignore", "__pycache__\n.venv\nnode_modules\n")]);
    let files = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    project.change(&format!("cp -r '{}/.' .", files.display()));
    project
}

/// A file, a text in it, and what takes that text's place.
type Edit<'a> = (&'a str, &'a str, &'a str);

#[track_caller]
fn edit(project: &Project, edits: &[Edit]) {
    for (path, old, new) in edits {
        let text = project.read(path);
        assert!(text.contains(old), "{path} lacks {old}");
        project.write(path, &text.replacen(old, new, 1));
    }
}

/// The lines to paste for the difference whose call starts so.
#[track_caller]
fn pasted<'r>(run: &'r Run, call: &str) -> &'r str {
    let mut all = run.report["differences"].as_array().unwrap().iter();
    let found = all.find(|it| it["call"].as_str().unwrap().starts_with(call));
    found.unwrap_or_else(|| panic!("no {call} in {}", run.report["differences"]))["test"]
        .as_str()
        .unwrap()
}

/// With `paste` made, `tests` pass outside the gate, and fail once `edits` are made too.
#[track_caller]
fn repeats(project: &Project, paste: Edit, edits: &[Edit], tests: &str) {
    edit(project, &[paste]);
    project.try_sh(tests).expect(0);
    edit(project, edits);
    project.try_sh(tests).expect(1);
    project.sh("git checkout -q .");
}

/// Replaces one text with another in each file, judges that, and undoes it.
#[track_caller]
fn judge(project: &Project, edits: &[Edit]) -> Run {
    edit(project, edits);
    let run = project.check(&["--mode", "auto"]);
    project.sh("git checkout -q .");
    run
}

/// The tests passed, and the patch needs review for this difference.
#[track_caller]
fn shows(run: &Run, difference: &str) {
    run.expect(3).because("behaviour-changed").says(difference);
}
