//! Hosts as people have them: users, file systems and containers; and `invigil doctor`.

use crate::support::{Project, REFACTOR, is_root};

const EDIT: &str = "echo new >> src/value";

#[test]
fn an_ordinary_user_gets_the_whole_sandbox() {
    let mut project = Project::python();
    if nix::unistd::geteuid().is_root() {
        project.become_user(4321);
    }
    project
        .run(
            &[],
            &format!("set -e; {REFACTOR}; python -m pytest -q; touch .venv/new; ! touch tests/new"),
        )
        .expect(0);
    project.call(&["doctor"]).expect(0).says("7 new namespaces").says("by overlay");
}

#[test]
fn under_root_the_agent_is_not_the_hosts_root() {
    if !is_root() {
        return;
    }
    let project = Project::quick();
    let run = project.run(&[], &format!("cat /proc/self/uid_map; {EDIT}"));
    assert_eq!(run.expect(0).stdout.split_whitespace().collect::<Vec<_>>(), ["1000", "65533", "1"]);
    assert_eq!(project.sh("find . ../state ! -uid 0"), "");
}

#[test]
fn under_sudo_all_that_is_written_is_the_owners() {
    if !is_root() {
        return;
    }
    let mut project = Project::quick();
    // A filter is the owner's own program, which must not run as root.
    project.change("echo 'src/* filter=who' > .gitattributes; git config filter.who.smudge \"id -u >> $PWD/../filter-ran-as; cat\"");
    project.sh("rm -f ../filter-ran-as");
    project.give_to(4321);
    let run = project.run(&[], &format!("cat /proc/self/uid_map; {EDIT}"));
    assert_eq!(run.expect(0).stdout.split_whitespace().nth(1), Some("4321"));
    project.run(&["--base", "HEAD", "--branch", "new"], EDIT).expect(0);
    project.exec(&["--in-place"], "echo > src/new").expect(0);
    assert_eq!(
        project.sh("find . ../state ../cache ! -uid 4321; sort -u ../filter-ran-as"),
        "4321\n"
    );
}

#[test]
fn root_stays_root_where_the_owner_cannot_reach_their_checkout() {
    if !is_root() {
        return;
    }
    let project = Project::quick();
    project.sh("chown -R 4321:4321 .; chmod 700 ..");
    project.run(&[], EDIT).expect(2).says("safe.directory");
    project.sh("git config --global safe.directory '*'");
    project.run(&["--branch", "new"], EDIT).expect(0);
    project.run(&[], EDIT).expect(0);
    assert_eq!(project.sh("find . ! -uid 4321"), "");
}

#[test]
fn a_private_folder_on_a_restricted_file_system_can_be_mounted() {
    if !is_root() {
        return;
    }
    let project = Project::quick();
    let script = "mkdir ../disk; mount -t tmpfs -o nosuid,nodev,noatime,mode=700 disk ../disk; echo text > ../disk/file
                  $INVIGIL exec --read ../disk -- sh -c \"cat $(realpath ../disk/file)\"";
    let as_user = script
        .replace("mode=700", "mode=700,uid=4321")
        .replace("$INVIGIL", "setpriv --reuid 4321 --regid 4321 --clear-groups $INVIGIL");
    let mut other = Project::quick();
    other.give_to(4321);
    other.variables.insert("PATH".into(), "/usr/local/bin:/usr/bin:/bin".into());
    other.with_own_mounts(&as_user).expect(0).says("text");
    // Only from Linux 6.3 can a tmpfs show root's files as another user's.
    project.with_own_mounts(&script.replace("mode=700", "mode=755")).expect(0).says("text");
}

#[test]
fn copying_takes_over_where_no_overlay_can_be_mounted() {
    if !is_root() {
        return;
    }
    let project = Project::python();
    // The kernel stacks no more than two overlays, so on top of these it can mount no third.
    let layers = Project::folder();
    let layers = layers.root.display();
    let script = format!(
        "all=$(realpath ..); cd {layers}; mkdir 1 2 w1 w2
         for n in 1 2; do mount -t overlay -o lowerdir=$all,upperdir=$n,workdir=w$n all $all; done; cd $all/repo
         $INVIGIL doctor
         $INVIGIL run -- sh -ec '{REFACTOR}; touch .venv/new; python -m pytest -q'
         test ! -e .venv/new"
);
    project.with_own_mounts(&script).expect(0).says("by copying");
}

#[test]
fn a_host_that_forbids_the_sandbox_gets_the_exact_remedy() {
    if !is_root() {
        return;
    }
    let mut project = Project::quick();
    let masked = "mount --bind /dev/null /proc/version; $INVIGIL doctor";
    project.with_own_mounts(masked).expect(2).says("systempaths=unconfined");
    // The limit is that of a user namespace made here, and not the host's.
    project.become_user(4321);
    let forbidden = "echo 0 > /proc/sys/user/max_user_namespaces; $INVIGIL run -- echo agent-ran";
    project
        .try_sh(&format!("unshare --map-root-user sh -c '{forbidden}'"))
        .expect(2)
        .says("sysctl user.max_user_namespaces")
        .never_says("agent-ran");
}

#[test]
fn doctor_names_the_flags_that_a_red_baseline_needs() {
    let project = Project::quick();
    project.write("../rates/vat", "20\n");
    let outside = project.outside("rates/vat");
    project.change(&format!("echo local.json > .gitignore; echo 1 > local.json; echo 'cat local.json {}' >> tests/check", outside.display()));
    let sick = project.call(&["doctor"]);
    let advice = sick.expect(2).says("✓ seccomp").stderr.split_once("Try: ").unwrap().1.trim();
    assert_eq!(
        advice,
        format!("--borrow {}/local.json --read {}", project.root.display(), outside.display())
    );
    project.try_sh(&format!("$INVIGIL doctor {advice}")).expect(0).says("ready");
}

#[test]
fn a_full_disk_is_not_held_against_the_patch_and_loses_nothing() {
    if !is_root() {
        return;
    }
    let project = Project::quick();
    project.commit(&[("src/other", "1\n")]);
    let cache = "mkdir ../cache; mount -t tmpfs -o size=16M cache ../cache; $INVIGIL run -- sh -c 'cat /dev/zero > src/value'";
    project.with_own_mounts(cache).expect(2).says("is full");
    let checkout = "mkdir ../disk; mount -t tmpfs -o size=2M disk ../disk; git clone -q . ../disk/repo; cd ../disk/repo
                    $INVIGIL run -- sh -c 'echo >> src/other; seq 500000 >> src/value' || git status --porcelain --ignored";
    assert_eq!(project.with_own_mounts(checkout).says("nothing was applied").stdout, "");
}
