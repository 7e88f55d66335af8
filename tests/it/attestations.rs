//! Signed verdicts, and a server that admits only what they vouch for.

use crate::support::{Project, Run, tool};

const GOOD: &str = "echo 1.0 > src/value";
const SIGN: [&str; 4] = ["--sign", "../keys/judge", "--attestation", "../verdict.json"];

fn with_keys() -> Project {
    let project = Project::quick();
    project.sh("mkdir ../keys; cd ../keys
        openssl genpkey -algorithm ed25519 -out judge; openssl pkey -pubout -in judge -out judge.pub
        ssh-keygen -q -t ed25519 -N '' -f other");
    project
}

fn verify(project: &Project, key: &str, flags: &[&str]) -> Run {
    let key = format!("../keys/{key}.pub");
    project.call(&[&["verify", "../verdict.json", "--key", &key], flags].concat())
}

#[test]
fn an_attestation_holds_only_whole_signed_and_for_its_own_tree() {
    let project = with_keys();
    project.run(&SIGN, GOOD).expect(0);
    project.commit(&[]);
    let demands =
        ["--rev", "HEAD", "--base", "HEAD^", "--policy", "invigil.toml", "--require", "tests"];
    verify(&project, "judge", &demands).expect(0).says("verified:");
    verify(&project, "judge", &["--rev", "HEAD^"]).expect(1).says("it is about the tree");
    verify(&project, "judge", &["--base", "HEAD"]).expect(1).says("judged against the tree");
    verify(&project, "judge", &["--policy", "/dev/null"]).expect(1).says("another policy");
    verify(&project, "other", &[]).expect(1).says("not signed by a trusted key");
    project.sh("(echo '# saved on Windows'; cat invigil.toml) | sed 's/$/\\r/' > ../policy.toml");
    verify(&project, "judge", &["--policy", "../policy.toml"]).expect(0);

    let independent = "
import json
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from securesystemslib.dsse import Envelope
from securesystemslib.signer import SSlibKey
envelope = Envelope.from_dict(json.load(open('../verdict.json')))
public = load_pem_public_key(open('../keys/judge.pub', 'rb').read())
envelope.verify([SSlibKey.from_crypto(public, keyid=next(iter(envelope.signatures)))], 1)
print(json.loads(envelope.payload)['subject'][0]['digest']['gitTree'])";
    let mut python = project.command("/usr/bin/python3");
    let said = Run::of(python.env("PYTHONPATH", tool("dsse")).args(["-c", independent]));
    assert_eq!(said.expect(0).stdout, project.sh("git rev-parse 'HEAD^{tree}'"));

    project.sh("sed -i 's/\"payload\":\"ey/\"payload\":\"ez/' ../verdict.json");
    verify(&project, "judge", &[]).expect(1).says("altered after it was signed");
    project.sh("truncate -s 100 ../verdict.json");
    verify(&project, "judge", &[]).expect(1).says("cut short");
}

#[test]
fn a_patch_that_is_not_accepted_needs_a_signed_approval() {
    let project = with_keys();
    project.run(&SIGN, "echo 2 > src/value").expect(1);
    verify(&project, "judge", &[]).expect(1).says("its verdict is rejected");
    let review = project.run(&[&SIGN[..], &["--mode", "fix"]].concat(), GOOD);
    verify(&project, "judge", &[]).expect(1).says("was not approved");
    let sign = ["--sign", "../keys/other", "--attestation", "../verdict.json"];
    project.call(&[&["approve", review.expect(3).id()], &sign[..]].concat()).expect(0);
    project.change("\"$INVIGIL\" apply");
    verify(&project, "other", &["--rev", "HEAD"]).expect(0).says("approved by Test");

    project.run(&SIGN, "true").expect(1);
    assert!(!project.outside("verdict.json").exists());
}

#[test]
fn no_sandbox_can_read_the_key() {
    let project = with_keys();
    let (open, thief) = (["--no-apply", "--read", "../keys"], format!("cat ../keys/judge; {GOOD}"));
    project.run(&open, &thief).expect(0).says("PRIVATE KEY");
    project.run(&[&open[..], &SIGN].concat(), &thief).expect(0).never_says("PRIVATE KEY");
    project.sh("cp ../keys/judge .git/judge");
    project.run(&["--sign", ".git/judge", "--attestation", "../x"], GOOD).expect(2).says("Move it");
    project
        .run(&["--sign", "../keys/judge.pub", "--attestation", "../x"], GOOD)
        .expect(2)
        .says("ssh-keygen");
}

/// A project on the branch `topic`, whose `origin` has the example's hook.
fn with_server() -> Project {
    let mut project = with_keys();
    let hook = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/server/pre-receive");
    project.sh(&format!(
        "git clone -q --bare . ../server; cp '{hook}' ../server/hooks; cp ../keys/judge.pub ../server/invigil-keys
         mkdir ../bin; ln -s \"$INVIGIL\" ../bin/invigil; git remote add origin ../server; git checkout -qb topic"
    ));
    let path = format!("{}:{}", project.outside("bin").display(), project.variables["PATH"]);
    project.variables.insert("PATH".into(), path);
    project
}

/// Attests to `topic` against `base`, and pushes it to `branch` with the manual's own command.
fn attest_and_push(project: &Project, base: &str, branch: &str) -> Run {
    project.check(&[&SIGN[..], &["--base", base, "--head", "topic"]].concat()).expect(0);
    let manual = include_str!("../../docs/attestations.md");
    let push = manual.lines().find(|line| line.starts_with("git push")).unwrap();
    project.try_sh(&push.replace("topic:main", branch).replace("verdict.json", "../verdict.json"))
}

#[test]
fn the_servers_hook_admits_an_attested_tree_and_no_further_commit() {
    let project = with_server();
    project.change(GOOD);
    project.try_sh("git push origin topic:main").expect(1).says("there is no attestation");
    project.check(&[&SIGN[..], &["--base", "main", "--head", "topic"]].concat()).expect(0);
    // An attestation may also be named by its tree alone.
    let push = "git push origin topic:main \"$(git hash-object -w ../verdict.json):refs/attestations/$(git rev-parse 'topic^{tree}')\"";
    project.sh(push);
    project.change("echo 2 > src/value");
    project.try_sh(push).expect(1).says("it is about the tree");
    assert_eq!(project.sh("git -C ../server rev-parse main"), project.sh("git rev-parse topic^"));
}

#[test]
fn the_servers_hook_admits_ordinary_pushes() {
    let project = with_server();
    project.sh("git push origin main:refs/heads/release; git push origin :release");
    project.change(GOOD);
    attest_and_push(&project, "main", "topic").expect(0);
    project.change("echo 1.1 > src/value");
    attest_and_push(&project, "topic~", "topic").expect(0);
    project.try_sh("git push origin topic:main").expect(1).says("judged against the tree");
    project.sh("git tag -a -m release v2");
    attest_and_push(&project, "main", "topic:main v2").expect(0);

    project.sh("git commit -q --allow-empty -m empty; git push origin topic:main");
    project.sh("git tag v1 main; git push origin v1; git push origin :v1");
    // The branch parts from a commit that the default branch has since left behind.
    project.change("git reset -q --hard main; echo 1.2 > src/value");
    attest_and_push(&project, "origin/main", "+topic").expect(0);
}

#[test]
fn the_servers_hook_refuses_a_tag_or_branch_on_code_that_was_not_verified() {
    let project = with_server();
    project.change(
        "echo 2 > src/value; git commit -qam wrong; git tag -a -m wrong v1; git checkout -q main .",
    );
    project.try_sh("git push origin v1").expect(1).says("refs/tags/v1: there is no attestation");
    // The tip's tree is unchanged, so the wrong commit gets into the history. That does not vouch for it.
    project.sh("git push origin topic:main");
    for push in [
        "v1",
        "topic~:refs/tags/light",
        "topic~:refs/heads/new",
        "topic~:refs/replace/$(git rev-parse main)",
    ] {
        project.try_sh(&format!("git push origin {push}")).expect(1).says("hook declined");
    }
    project.change("git reset -q --hard v1; echo true > tests/check");
    project.change(GOOD);
    attest_and_push(&project, "topic~", "topic").expect(1).says("judged against the tree");
    project.sh("rm ../server/hooks/pre-receive; git push origin v1");
}
