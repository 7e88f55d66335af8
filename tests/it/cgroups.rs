//! Limits by cgroup. These tests make cgroups only below the one that `$INVIGIL_TEST_CGROUP` names,
//! which `scripts/test-old-kernel` provides in its virtual machine.

use std::fs;
use std::path::PathBuf;

use crate::support::{Project, not_run};

#[test]
fn a_delegated_cgroup_is_used_and_no_other() {
    let Some(parent) = std::env::var_os("INVIGIL_TEST_CGROUP").map(PathBuf::from) else {
        return not_run("a cgroup v2 subtree, as in scripts/test-old-kernel");
    };
    let project = Project::quick();
    let mut made = 0;
    let mut run = |delegated: bool, arguments: &str| {
        made += 1;
        let group = parent.join(made.to_string());
        fs::create_dir(&group).unwrap();
        if delegated {
            rustix::fs::setxattr(&group, "user.delegate", b"1", rustix::fs::XattrFlags::empty())
                .unwrap();
        }
        let run = project.try_sh(&format!(
            "echo $$ > {0}/cgroup.procs; exec $INVIGIL {arguments}",
            group.display()
        ));
        let children =
            fs::read_dir(&group).unwrap().flatten().filter(|entry| entry.path().is_dir());
        assert_eq!(
            children.map(|entry| entry.file_name()).collect::<Vec<_>>(),
            Vec::from_iter(delegated.then_some("invigil"))
        );
        run
    };
    run(false, "doctor").expect(0).says("sampled");
    run(true, "doctor").expect(0).says("by cgroup");

    let (memory, processes) = (
        "dd if=/dev/zero of=/dev/null bs=80M count=1",
        "for n in 1 2 3 4 5 6 7 8; do sleep 1 & done; wait",
    );
    for (flag, limit, agent) in
        [("--max-memory", "50M", memory), ("--max-processes", "6", processes)]
    {
        let agent = format!("sh -c '{agent}; echo >> src/value'");
        run(true, &format!("run --no-apply -- {agent}")).expect(0);
        run(true, &format!("run {flag} {limit} -- {agent}")).expect(1).says(flag);
    }
}
