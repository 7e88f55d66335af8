//! Each test does something outside the sandbox, where it works, and then inside, where it must not.

use std::net::TcpListener;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use crate::support::Project;

#[track_caller]
fn only_outside(project: &Project, script: &str) {
    project.sh(script);
    let inside = project.exec(&[], &format!("echo started; {script}"));
    assert_ne!(inside.says("started").status, Some(0), "this worked in the sandbox: {script}");
}

fn python(code: &str) -> String {
    format!("/usr/bin/python3 -c \"import ctypes, os, socket, sys; {code}\"")
}

/// A script that succeeds if the system call does not fail with `errno`.
fn call(number: libc::c_long, arguments: &str, errno: i32) -> String {
    python(&format!(
        "c = ctypes.CDLL(None, use_errno=True); sys.exit(c.syscall({number}, {arguments}) < 0 and ctypes.get_errno() == {errno})"
    ))
}

/// Landlock grants the whole workspace, so only the mount can refuse these.
#[test]
fn mounts_alone_keep_tests_and_policy_read_only() {
    let project = Project::quick();
    for script in [
        "echo >> tests/check",
        "echo > tests/new",
        "chmod 700 tests",
        "mv tests old; mv old tests",
        "echo >> invigil.toml",
    ] {
        only_outside(&project, script);
    }
    project.exec(&[], "echo >> tests/check").says("Read-only file system");
    project.exec(&[], "echo >> src/value && mv src/value elsewhere").expect(0);
    project.exec(&["--mode", "feature"], "echo > tests/new").expect(0);
}

/// `/proc` is mounted writable, the file is the process's own, and no filter looks at `open`.
#[test]
fn landlock_alone_refuses_a_write_that_the_mounts_allow() {
    let project = Project::folder();
    only_outside(&project, "echo name > /proc/self/comm");
    project
        .exec(&[], "grep ' /proc rw,' /proc/self/mountinfo && test -w /proc/self/comm")
        .expect(0);
}

#[test]
fn seccomp_refuses_calls_that_need_no_privilege() {
    let project = Project::folder();
    let scripts = [
        "unshare -U true".into(),
        call(libc::SYS_ptrace, "2, 99999999, 0, 0", libc::EPERM),
        call(libc::SYS_keyctl, "0, -1, 0", libc::EPERM),
        call(libc::SYS_io_uring_enter, "-1, 0, 0, 0, 0, 0", libc::ENOSYS),
        call(libc::SYS_clone3, "0, 0", libc::ENOSYS),
        // With high bits, which the kernel ignores and a careless filter would not.
        call(libc::SYS_ioctl, "0, ctypes.c_ulong(0x100005412), b'x'", libc::EPERM),
    ];
    scripts.iter().for_each(|script: &String| only_outside(&project, script));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_32_bit_call_cannot_get_round_the_filter() {
    // mov eax, 20 (getpid); int 0x80; ret
    let code = "import mmap; m = mmap.mmap(-1, 4096, prot=7); m.write(bytes.fromhex('b814000000cd80c3')); \
                sys.exit(ctypes.CFUNCTYPE(ctypes.c_int)(ctypes.addressof(ctypes.c_char.from_buffer(m)))() < 0)";
    only_outside(&Project::folder(), &python(code));
}

#[test]
fn the_command_has_a_name_and_no_privilege() {
    let script = "test $(id -u) != 0 && id -un && grep -c '^Cap.*0000000000000000' /proc/self/status && grep NoNewPrivs /proc/self/status";
    assert_eq!(
        Project::folder().exec(&[], script).expect(0).stdout,
        "invigil\n5\nNoNewPrivs:\t1\n"
    );
}

#[test]
fn host_files_are_out_of_reach_until_opened() {
    let project = Project::quick();
    project.write("../home/notes", "private");
    let notes = project.outside("home/notes");
    let notes = notes.to_str().unwrap();
    only_outside(&project, &format!("cat {notes}"));
    project
        .exec(&["--read", notes], &format!("cat {notes} && ! echo changed > {notes}"))
        .expect(0)
        .says("private");
    project
        .exec(&["--borrow", notes], &format!("echo changed > {notes} && cat {notes}"))
        .expect(0)
        .says("changed");
    assert_eq!(project.read("../home/notes"), "private");
}

#[test]
fn ignored_files_and_git_secrets_stay_out() {
    let project = Project::quick();
    project.change("printf '.env\\ndata\\n' > .gitignore; printf '[paths]\\nborrow = [\"data\"]\\n' >> invigil.toml");
    project.sh("echo KEY=1 > .env; mkdir data; echo KEY=1 > data/prod.env; echo 1 > data/rows; git config http.extraheader token; git branch other");
    for script in [
        "cat .env",
        "grep KEY data/prod.env",
        "git config http.extraheader",
        "git rev-parse --verify other",
    ] {
        only_outside(&project, script);
    }
    project.exec(&[], "cat data/rows && git log --oneline").expect(0);
    project.exec(&["--borrow", ".env"], "grep KEY .env").expect(0);
}

#[test]
fn a_link_in_the_repository_brings_in_nothing() {
    let project = Project::quick();
    project.sh("mkdir -p ../private/bin; echo secret | tee ../private/key > ../private/bin/python; chmod +x ../private/bin/python");
    let private = project.outside("private");
    project.change(&format!(
        "ln -s {} src/out; printf '.venv\\nnode_modules\\n' > .gitignore",
        private.display()
    ));
    project.sh(&format!("ln -s {0} node_modules; mkdir -p .venv/bin; ln -s {0}/bin/python .venv/bin; echo 'home = {0}/bin' > .venv/pyvenv.cfg", private.display()));
    for file in ["src/out/key", "node_modules/key", ".venv/bin/python"] {
        only_outside(&project, &format!("grep secret {file}"));
    }
}

#[test]
fn the_environment_and_descriptors_are_clean() {
    let mut project = Project::quick();
    project.variables.insert("DEPLOY_TOKEN".into(), "hush".into());
    only_outside(
        &project,
        "cat /proc/self/environ /proc/1/environ /proc/$PPID/environ 2> /dev/null | grep -a hush",
    );
    project.exec(&["--env", "DEPLOY_TOKEN"], "echo $DEPLOY_TOKEN").says("hush");
    project.sh("exec 7< src/value; sh -c 'test -e /proc/self/fd/7'; $INVIGIL exec -- sh -c 'test \"$(ls /proc/self/fd | xargs)\" = \"0 1 2 3\"'");
}

#[test]
fn env_reaches_the_agent_alone_and_test_env_the_tests_too() {
    let project = Project::quick();
    project.change("echo 'test -z \"$ONE\" && test \"$BOTH\" = 2' >> tests/check");
    project
        .run(
            &["--env", "ONE=1", "--test-env", "BOTH=2"],
            "test $ONE$BOTH = 12 && echo >> src/value",
        )
        .expect(0);
}

#[test]
fn the_command_cannot_truncate_the_file_that_takes_its_output() {
    let project = Project::folder();
    let truncate = python("os.ftruncate(1, 0)");
    project.sh(&format!("echo old > ../log; {truncate} >> ../log; test ! -s ../log"));
    project.sh(&format!(
        "echo old > ../log; ! $INVIGIL exec -- {truncate} >> ../log; grep old ../log"
    ));
}

#[test]
fn host_listeners_and_processes_are_out_of_reach() {
    let project = Project::folder();
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    only_outside(
        &project,
        &python(&format!(
            "socket.create_connection(('127.0.0.1', {}))",
            tcp.local_addr().unwrap().port()
        )),
    );
    let name = project.scratch.path().file_name().unwrap().to_str().unwrap();
    let _abstract =
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(name).unwrap()).unwrap();
    only_outside(
        &project,
        &python(&format!("socket.socket(socket.AF_UNIX).connect(chr(0) + '{name}')")),
    );
    let _named = UnixListener::bind(project.outside("socket")).unwrap();
    only_outside(
        &project,
        &python(&format!(
            "socket.socket(socket.AF_UNIX).connect('{}')",
            project.outside("socket").display()
        )),
    );
    only_outside(&project, &format!("kill -0 {}", std::process::id()));
}

#[test]
fn the_agents_git_settings_never_run_on_the_host() {
    let project = Project::quick();
    let mark = project.outside("ran");
    let plant = format!("git config core.fsmonitor 'touch {} #'", mark.display());
    project.run(&[], &format!("{plant}; echo >> src/value")).expect(0);
    project.status();
    assert!(!mark.exists());

    project.sh(&format!("git checkout -q .; {plant}"));
    project.run(&[], "echo >> src/value").expect(0);
    assert!(!mark.exists());
    project.status();
    assert!(mark.exists());
}

#[test]
fn ordinary_programs_find_what_they_need() {
    let code = "import asyncio, getpass, multiprocessing, socket, os, tempfile
socket.socketpair(); asyncio.run(asyncio.to_thread(getpass.getuser)); assert os.isatty(os.openpty()[1])
server = socket.create_server(('localhost', 0)); socket.create_connection(server.getsockname()[:2])
with multiprocessing.Pool(2) as pool: assert pool.map(abs, [-1]) == [1]
socket.socket(socket.AF_UNIX).bind(tempfile.mkdtemp() + '/s'); open(os.environ['HOME'] + '/state', 'w')
os.makedirs('a/b'); os.rename('a/b', 'c')";
    let mut project = Project::folder();
    project.variables.insert("TMPDIR".into(), "/no/such/folder".into());
    project
        .exec(
            &[],
            &format!("/usr/bin/python3 -c \"{code}\" && test -d $TMPDIR && echo ok > /dev/stdout"),
        )
        .expect(0)
        .says("ok");
}

#[test]
fn neither_the_agent_nor_the_tests_can_read_a_commit_that_came_after_the_base() {
    let project = Project::quick();
    let peek = "git cat-file --batch-all-objects --batch | grep -a 'LATE[R]'";
    let import = "seq 300 | while read n; do
          printf 'commit refs/heads/main\\ncommitter T <t@example.com> %s +0000\\ndata 0\\n' $n
          [ $n != 1 ] || echo from refs/heads/main^0
        done | git fast-import --quiet";
    project.sh(import);
    project.commit(&[("tests/check", &format!("! {peek}\n"))]);
    project.commit(&[("src/value", "1 LATER\n")]);
    // While the commit is the base, the same command finds it.
    project.exec(&[], peek).expect(0);

    let agent = format!(
        "{peek}; git fsck && git status -s && git log --oneline | wc -l; echo 1.0 > src/value"
    );
    let blind = |flags: &[&str]| {
        let run = project.run(&[flags, &["--no-apply"]].concat(), &agent);
        assert_eq!(run.expect(0).stdout, "250\n");
    };
    blind(&["--base=HEAD~"]);
    project.sh("git checkout -q --detach HEAD~");
    blind(&[]);
    project.sh("git checkout -q -B main; echo 1 > src/other");
    blind(&["--dirty"]);
}
