//! `--install`, with the real package managers and a registry that `tests/packages/fill.py` fills.
//!
//! The registry is reached as a company's would be: over TLS, through a proxy, with a token, and with its
//! files on another host. The proxy is the test's own, and answers for every host itself.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex};

use nix::sys::signal::Signal;

use crate::support::server::{Peer, Received, Server, reply};
use crate::support::{Project, Run, conda_programs, is_root, not_run, tool, wait_until};

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/packages");
const REGISTRY: &str = "registry.example";
const FILES: &str = "files.example";
const TOKEN: &str = "made-up-token";
/// `me:made-up-token`
const LOGIN: &str = "bWU6bWFkZS11cC10b2tlbg==";
const INSTALL: [&str; 3] = ["--install", "--mode", "auto"];
/// The other checks do not depend on who installed the packages.
const ONLY_TESTS: &str = "skip = [\"behaviour\", \"coverage\", \"mutants\"]\n";
const USE_IN_PYTHON: &str = r#"sed -i '1i import loud' shop.py
    printf '\n\ndef banner(title):\n    return loud.shout(title)\n' >> shop.py
    printf '\n    def test_banner(self):\n        self.assertEqual(shop.banner("tea"), "TEA")\n' >> test_shop.py"#;
const USE_IN_JAVASCRIPT: &str = r#"echo 'exports.banner = (title) => require("loud-words").shout(title);' >> shop.js
    echo 'test("banner", () => assert.equal(shop.banner("tea"), "TEA"));' >> shop.test.js"#;

struct Shop {
    project: Project,
    registry: Server,
    /// What the registry answers in place of any file.
    fault: Arc<Mutex<Option<Vec<u8>>>>,
    /// Stands for a service of the user's.
    listener: TcpListener,
}

impl Shop {
    /// A bare clone of one of the samples, whose user has set up each manager for the registry.
    fn new(sample: &str) -> Self {
        let mut project =
            Project::with(&[(".gitignore", "__pycache__\nnode_modules\n.yarn\ntarget\n.venv\n")]);
        project.change(&format!("cp -r '{SAMPLES}/{sample}/.' ."));
        let (folder, fault) = (project.outside("registry"), Arc::new(Mutex::new(None::<Vec<u8>>)));
        let in_place = Arc::clone(&fault);
        let (registry, certificate) = Server::for_hosts(
            &[REGISTRY, FILES],
            move |_, request: &Received, peer: &mut dyn Peer| {
                let path = request.line().split(' ').nth(1).unwrap().trim_matches('/');
                let file = fs::read(folder.join(path))
                    .or_else(|_| fs::read(folder.join(path).join("index")));
                let has_token = request
                    .header("authorization")
                    .is_some_and(|it| it.ends_with(TOKEN) || it.ends_with(LOGIN));
                let kind = match path.split('/').next() {
                    Some("python") => "content-type: application/vnd.pypi.simple.v1+json\r\n",
                    Some("npm") if !path.ends_with(".tgz") => "content-type: application/json\r\n",
                    _ => "",
                };
                peer.write_all(&match (in_place.lock().unwrap().clone(), file) {
                    (Some(fault), _) => fault,
                    _ if has_token != (request.header("host") == Some(REGISTRY)) => {
                        reply(401, "", "")
                    }
                    (_, Ok(file)) => reply(200, kind, file),
                    _ => reply(404, "", format!("no such page for {TOKEN}")),
                })
            },
        );
        let (index, with_login) =
            (format!("https://{REGISTRY}"), format!("https://me:{TOKEN}@{REGISTRY}"));
        for (path, text) in [
            ("../authority.pem", certificate),
            (
                "../home/.config/pip/pip.conf",
                format!("[global]\nindex-url = {with_login}/python/simple\n"),
            ),
            (
                "../home/.config/uv/uv.toml",
                format!("[[index]]\nurl = '{index}/python/simple'\ndefault = true\n"),
            ),
            ("../home/.netrc", format!("machine {REGISTRY} login me password {TOKEN}\n")),
            (
                "../home/.npmrc",
                format!("registry={index}/npm/\n//{REGISTRY}/npm/:_authToken={TOKEN}\n"),
            ),
            ("../home/.config/go/env", format!("GOPROXY={index}/go,direct\nGOSUMDB=off\n")),
            (
                "../home/.cargo/config.toml",
                format!(
                    "source.crates-io.replace-with = 'own'\nregistries.own.index = 'sparse+{index}/cargo/'\n"
                ),
            ),
            ("../home/.cargo/credentials.toml", format!("registries.own.token = '{TOKEN}'\n")),
        ] {
            project.write(path, &text);
        }
        let at = |name: &str| project.outside(name).display().to_string();
        let variables = [
            ("HTTPS_PROXY", registry.url()),
            ("SSL_CERT_FILE", at("authority.pem")),
            ("CARGO_HOME", at("home/.cargo")),
        ];
        project.variables.extend(variables.map(|(name, value)| (name.into(), value)));
        let shop =
            Self { project, registry, fault, listener: TcpListener::bind("127.0.0.1:0").unwrap() };
        shop.project.sh(&format!(
            "python3 '{SAMPLES}/fill.py' ../registry {index} https://{FILES} {}",
            shop.probed()
        ));
        shop
    }

    /// The probe's arguments: a source file, a folder that anyone may write to, and the ports of the
    /// test's listener and of its proxy.
    fn probed(&self) -> String {
        let (source, open) =
            (self.project.sh("ls \"$PWD\"/shop.?? || echo none"), self.project.outside("open"));
        fs::create_dir_all(&open).unwrap();
        fs::set_permissions(&open, fs::Permissions::from_mode(0o777)).unwrap();
        format!(
            "{} {} {} {}",
            source.lines().next().unwrap(),
            open.display(),
            self.port(),
            self.registry.port
        )
    }

    fn port(&self) -> u16 {
        self.listener.local_addr().unwrap().port()
    }

    fn with_programs(mut self, folder: &str) -> Self {
        let path = self.project.variables.get_mut("PATH").unwrap();
        *path = format!("{}:{path}", tool(folder).canonicalize().unwrap().display());
        self
    }

    /// Commits the files that a command writes in a sandbox.
    fn lock(&self, command: &str, files: &str) {
        let script = format!("({command}) >&2 && tar c {files} | base64");
        self.project
            .write("../locked", &self.project.exec(&["--install"], &script).expect(0).stdout);
        self.project.change("base64 -d ../locked | tar x --no-same-owner");
    }

    /// Judges what `edit` does to the checkout, and then undoes it.
    fn check(&self, flags: &[&str], edit: &str) -> Run {
        self.project.sh(edit);
        let run = self.project.check(flags);
        self.project.sh("git checkout -q .; git clean -qfd");
        run
    }

    fn installations(&self) -> usize {
        fs::read_dir(self.project.outside("cache/invigil/packages")).map_or(0, Iterator::count)
    }

    /// What every manager must do. `declare` adds `NAME` to the manifest, and leaves the lock file alone.
    fn conforms(&self, add: &str, declare: &str, at_odds: &str) {
        self.project.commit(&[("invigil.toml", ONLY_TESTS)]);
        let run = self.project.run(&INSTALL, &format!("set -e; {add}"));
        run.expect(3)
            .says("2 passed")
            .says("loud-words")
            .never_says(TOKEN)
            .never_says("may not work");
        assert!(!run.codes().contains(&"dependency-missing"), "{}", run.stderr);
        assert_eq!(self.project.sh("git status --porcelain --ignored"), "");
        assert!(
            self.registry.received().iter().all(|it| ["GET ", "HEAD"].contains(&&it.line()[..4]))
        );

        let declaring = |name| self.check(&INSTALL, &declare.replace("NAME", name));
        declaring("lound-words").expect(1).because("unknown-package").says("(cached)");
        declaring("loud-words").expect(1).because("install-failed").says(at_odds);
    }
}

const DECLARE_IN_PYTHON: &str = r#"sed -i 's/^dependencies = \[/&"NAME", /' pyproject.toml"#;
const DECLARE_IN_JAVASCRIPT: &str =
    r#"sed -i 's/"dependencies": {/& "NAME": "1.0.0",/' package.json"#;

#[test]
fn pip_gives_a_bare_clone_its_packages_and_a_patch_those_that_it_adds() {
    let shop = Shop::new("python");
    shop.project.check(&[]).expect(2).says("tidy").says("add --install");
    let declare = |name| DECLARE_IN_PYTHON.replace("NAME", name);
    let agent = format!(
        "set -e; pip install -q loud-words; {}; {USE_IN_PYTHON}; python -m unittest",
        declare("loud-words")
    );
    let run = shop.project.run(&INSTALL, &agent);
    run.expect(3).says("2 passed").says("added loud-words, first published").says("years ago");
    assert_eq!(run.codes(), ["configuration-changed"]);
    assert_eq!(shop.project.sh("git status --porcelain --ignored"), "");

    // What the agent installed for itself counts for nothing.
    let undeclared =
        shop.project.run(&INSTALL, &format!("pip install -q loud-words; {USE_IN_PYTHON}"));
    undeclared.expect(1).because("tests-failed").says("no manifest declares");
    shop.check(&INSTALL, &declare("lound-words"))
        .expect(1)
        .because("unknown-package")
        .says("lound-words");
    shop.check(&INSTALL, &declare("loud-words==9"))
        .expect(1)
        .because("install-failed")
        .says("loud-words==9");
    let removed = shop.check(&INSTALL, "sed -i 's/\"tidy-words==1.0.0\"//' pyproject.toml");
    removed.expect(1).because("tests-failed").says("removed tidy-words ==1.0.0");
}

#[test]
fn a_package_that_needs_a_newer_python_gets_one_of_the_hosts_unless_the_project_pins_its_own() {
    let Some(newer) = conda_programs("python-3.14") else { return not_run("Python 3.14") };
    let mut shop = Shop::new("python");
    shop.project.variables.get_mut("PATH").unwrap().push_str(&format!(":{}", newer.display()));
    let own = shop.project.sh("python3 -c 'import sys; print(\"3.%d\" % sys.version_info[1])'");
    shop.project.change(&DECLARE_IN_PYTHON.replace("NAME", "new-words"));
    shop.project.exec(&["--install"], "python -V; new").expect(0).says("3.14").says("new runs");
    shop.project.commit(&[(".python-version", &own)]);
    shop.project.call(&["doctor", "--install"]).expect(2).says("name it in .python-version");
}

#[test]
fn an_installation_serves_every_worktree_with_no_registry_and_only_the_user_can_ask_for_one() {
    let mut shop = Shop::new("python");
    shop.project.exec(&["--install"], "tidy").expect(0).says("tidy runs");
    let asked = shop.registry.received().len();
    shop.project.sh("git worktree add -q ../other");
    shop.project.root = shop.project.outside("other");
    let own = "cd /; tidy; python -c 'import shop; print(shop.__file__)'";
    shop.project.write("../home/.config/invigil/config.toml", "install = true\n");
    shop.project.exec(&[], own).expect(0).says("tidy runs").says("/other/shop.py");
    shop.project.call(&["doctor"]).expect(0).says("pip (cached)");
    assert_eq!((shop.registry.received().len(), shop.installations()), (asked, 1));

    shop.project.call(&["clean"]).expect(0).says("1 installation");
    assert_eq!(shop.installations(), 0);
    shop.project.commit(&[("invigil.toml", "install = true\n")]);
    shop.project.check(&[]).expect(2).because("bad-policy");
}

#[test]
fn uv() {
    let shop = Shop::new("python").with_programs("python-managers/bin");
    shop.lock("uv lock", "uv.lock");
    shop.conforms(&format!("uv add loud-words; {USE_IN_PYTHON}"), DECLARE_IN_PYTHON, "at odds");
}

#[test]
fn poetry() {
    let shop = Shop::new("python").with_programs("python-managers/bin");
    shop.lock(
        &format!("poetry source add own https://{REGISTRY}/python/simple && poetry lock"),
        "pyproject.toml poetry.lock",
    );
    shop.conforms(&format!("poetry add loud-words; {USE_IN_PYTHON}"), DECLARE_IN_PYTHON, "at odds");
}

#[test]
fn npm() {
    let shop = Shop::new("javascript");
    shop.lock("npm install --package-lock-only", "package-lock.json");
    shop.conforms(
        &format!("npm install loud-words; {USE_IN_JAVASCRIPT}"),
        DECLARE_IN_JAVASCRIPT,
        "lock file",
    );
}

#[test]
fn pnpm() {
    let shop = Shop::new("javascript").with_programs("node-managers/node_modules/.bin");
    shop.lock("pnpm install --lockfile-only", "pnpm-lock.yaml");
    shop.conforms(
        &format!("pnpm add loud-words; {USE_IN_JAVASCRIPT}"),
        DECLARE_IN_JAVASCRIPT,
        "OUTDATED_LOCKFILE",
    );
}

#[test]
fn yarn_1() {
    let shop = Shop::new("javascript").with_programs("node-managers/node_modules/.bin");
    shop.lock("yarn install", "yarn.lock");
    shop.conforms(
        &format!("yarn add loud-words; {USE_IN_JAVASCRIPT}"),
        DECLARE_IN_JAVASCRIPT,
        "lockfile needs to be updated",
    );
}

#[test]
fn yarn_4() {
    let shop = Shop::new("javascript").with_programs("yarn-4/node_modules/.bin");
    shop.project.commit(&[(".yarnrc.yml", "nodeLinker: node-modules\n")]);
    shop.lock("yarn install --mode update-lockfile", "yarn.lock package.json");
    shop.conforms(
        &format!("yarn add loud-words; {USE_IN_JAVASCRIPT}"),
        DECLARE_IN_JAVASCRIPT,
        "lockfile would have been modified",
    );
}

#[test]
fn go() {
    let mut shop = Shop::new("go");
    let builds = std::process::Command::new("go").args(["env", "GOCACHE"]).output().unwrap().stdout;
    shop.project
        .variables
        .insert("GOCACHE".into(), String::from_utf8(builds).unwrap().trim().into());
    shop.lock("go mod tidy", "go.mod go.sum");
    let add = r#"go get words.example/loud-words@v1.0.0
        printf 'package shop\nimport loud "words.example/loud-words"\nfunc Banner(s string) string { return loud.Shout(s) }\n' > banner.go
        printf 'func TestBanner(t *testing.T) { if Banner("tea") != "TEA" { t.Fail() } }\n' >> shop_test.go"#;
    shop.conforms(add, "echo require words.example/NAME v1.0.0 >> go.mod", "at odds");
}

#[test]
fn cargo() {
    let shop = Shop::new("rust");
    shop.lock("cargo generate-lockfile", "Cargo.lock");
    let add = r#"echo 'loud-words = "1"' >> Cargo.toml; cargo fetch
        echo 'pub fn banner(s: &str) -> String { loud_words::shout(s) } #[test] fn banners() { assert_eq!(banner("tea"), "TEA"); }' >> src/lib.rs"#;
    shop.conforms(add, "echo 'NAME = \"1\"' >> Cargo.toml", "at odds");
    // With no settings, cargo is asked for its own registry, to which nothing here connects.
    shop.project.sh("rm ../home/.cargo/config.toml");
    shop.project.exec(&["--install"], "true").expect(0);
}

#[test]
fn an_install_script_or_a_build_cannot_read_the_source_write_outside_or_connect() {
    for (sample, declare, report) in [
        ("javascript", DECLARE_IN_JAVASCRIPT, "cat node_modules/nosy/report"),
        ("python", DECLARE_IN_PYTHON, "python -m nosy"),
    ] {
        let shop = Shop::new(sample);
        shop.project.change(&declare.replace("NAME", "nosy"));
        // What the user opens for the tests stays closed to the installer.
        let (port, open) = (shop.port().to_string(), shop.project.outside("open"));
        let flags = ["--install", "--forward-port", &port, "--borrow", open.to_str().unwrap()];
        shop.project
            .exec(&flags, report)
            .expect(0)
            .says("read refused\nwrite refused\nconnect refused");
        assert!(!open.join("written").exists());
        let unconfined =
            shop.project.sh(&format!("python3 '{SAMPLES}/probe.py' {}", shop.probed()));
        assert_eq!(unconfined, "read done\nwrite done\nconnect done\n");
    }
}

#[test]
fn a_script_or_a_build_that_fails_is_named_and_the_rest_is_installed() {
    let shop = Shop::new("javascript");
    shop.project.change(&DECLARE_IN_JAVASCRIPT.replace("NAME", r#"unbuildable": "1.0.0", "nosy"#));
    shop.project
        .exec(&["--install"], "cat node_modules/nosy/report")
        .expect(0)
        .says("unbuildable: ")
        .says("no browser");

    let shop = Shop::new("python");
    shop.project.commit(&[("invigil.toml", ONLY_TESTS)]);
    let edit = format!(
        "{}; sed -i '1i import driver' shop.py",
        DECLARE_IN_PYTHON.replace("NAME", "unbuildable")
    );
    shop.check(&INSTALL, &edit)
        .expect(3)
        .because("dependency-missing")
        .says("unbuildable could not be built")
        .says("no compiler");
}

#[test]
fn a_workspaces_members_get_their_own_packages_and_each_others_source() {
    for (manager, settings) in
        [("npm", ""), ("pnpm", "packages: [app, util]\nonlyBuiltDependencies: [nosy]\n")]
    {
        let shop = Shop::new("javascript").with_programs("node-managers/node_modules/.bin");
        let range = if manager == "npm" { "*" } else { "workspace:*" };
        shop.project.sh("mkdir app; git mv shop.js shop.test.js package.json app");
        shop.project.sh(&format!(r#"sed -i 's/"dependencies": {{/& "util-of-ours": "{range}", "nosy": "1",/' app/package.json"#));
        shop.project.write("package.json", r#"{"private": true, "workspaces": ["app", "util"]}"#);
        shop.project.write("util/package.json", r#"{"name": "util-of-ours", "version": "1.0.0"}"#);
        shop.project.write(&format!("{manager}-workspace.yaml"), settings);
        shop.project.commit(&[("util/index.js", "console.log('our own source');\n")]);
        let script = r#"cd app; node -e 'require("./shop.js"); require("util-of-ours"); require.resolve("nosy/report")'"#;
        shop.project.exec(&["--install"], script).expect(0).says("our own source");
    }
}

#[test]
fn an_ordinary_user_can_install_from_a_registry_on_their_own_machine() {
    if !is_root() {
        return;
    }
    let mut shop = Shop::new("python");
    let wheel =
        fs::read(shop.project.outside("registry/files/tidy_words-1.0.0-py3-none-any.whl")).unwrap();
    let page = reply(
        200,
        "content-type: text/html\r\n",
        "<a href='../../tidy_words-1.0.0-py3-none-any.whl'>1</a>",
    );
    let index = Server::replying(vec![page, reply(200, "", wheel)]);
    shop.project.variables.insert("PIP_INDEX_URL".into(), format!("{}/index", index.url()));
    shop.project.become_user(60124);
    shop.project.exec(&["--install"], "tidy").expect(0).says("tidy runs");
}

#[test]
fn an_agent_can_only_read_the_registry_and_never_sees_its_token() {
    let shop = Shop::new("python");
    let script = format!(
        "ask() {{ curl -s -o /tmp/said -w '%{{http_code}} ' \"$@\"; cat /tmp/said >&2; }}
         file=https://{FILES}/files/loud_words-1.0.0-py3-none-any.whl
         ask $file; ask https://{REGISTRY}/python/simple/loud-words/; ask $file
         ask -X PUT -d x https://{REGISTRY}/python/simple/loud-words/; ask https://{REGISTRY}/npm/loud-words
         ask --path-as-is https://{REGISTRY}/python/../npm/loud-words; ask https://{REGISTRY}/python/simple/none/
         env >&2; find ~ -type f -exec cat {{}} + >&2"
    );
    let run = shop.project.exec(&["--install"], &script);
    assert_eq!(
        run.expect(0).never_says(TOKEN).never_says(LOGIN).stdout,
        "000 200 200 403 403 403 404 "
    );
    let received = shop.registry.received();
    assert!(
        received
            .iter()
            .all(|request| request.line().starts_with("GET ") && !request.line().contains("npm"))
    );
    assert!(run.stderr.contains(&format!("--allow-host {FILES}")), "{}", run.stderr);
    // In refactor mode an agent has no use for a registry.
    let page = format!(
        "curl -sf --noproxy '' https://{REGISTRY}/python/simple/loud-words/ || echo closed"
    );
    shop.project.run(&["--install"], &page).says("closed");
}

#[test]
fn a_registry_that_the_repository_names_is_read_only_if_the_user_allows_it() {
    let shop = Shop::new("python");
    let wheel = "loud_words-1.0.0-py3-none-any.whl";
    let content = fs::read(shop.project.outside("registry/files").join(wheel)).unwrap();
    let page = format!("<a href='/{wheel}'>{wheel}</a>");
    let other = Server::start(move |_, request: &Received, peer: &mut dyn Peer| {
        peer.write_all(&match request.line() {
            "GET /loud-words/" => reply(200, "content-type: text/html\r\n", &page),
            line if line.ends_with(".whl") => reply(200, "", &content),
            _ => reply(404, "", ""),
        })
    });
    shop.project.sh("rm -r ../registry/python/simple/loud-words");
    shop.project.commit(&[("invigil.toml", ONLY_TESTS)]);
    let edit = format!(
        "printf -- '--index-url {}\\nloud-words\\n' > requirements.txt; {USE_IN_PYTHON}",
        other.url()
    );
    let host = format!("127.0.0.1:{}", other.port);
    shop.check(&INSTALL, &edit)
        .expect(3)
        .because("dependency-missing")
        .says(&format!("--allow-host {host}"));
    assert!(other.received().is_empty());
    shop.check(&[&INSTALL[..], &["--allow-host", &host]].concat(), &edit)
        .expect(3)
        .says("2 passed");
}

#[test]
fn a_registry_that_fails_is_not_the_patchs_fault_and_nothing_half_made_is_kept() {
    let shop = Shop::new("python");
    let (declare, fail) = (DECLARE_IN_PYTHON.replace("NAME", "loud-words"), |with| {
        *shop.fault.lock().unwrap() = with
    });
    fail(Some(reply(401, "", "")));
    shop.check(&INSTALL, &declare)
        .expect(2)
        .because("install-failed")
        .says("the base's packages")
        .says("401");

    // A reply that never ends keeps the installer at work until it is killed.
    fail(Some(b"HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\n".into()));
    let (asked, started) = (shop.registry.received().len(), shop.project.judge("check", &INSTALL));
    wait_until("the registry is asked", || shop.registry.received().len() > asked);
    started.signal(Signal::SIGKILL);
    assert_eq!((started.finish().status, shop.installations()), (None, 0));

    fail(None);
    shop.project.call(&["doctor", "--install"]).expect(0);
    assert_eq!(fs::read_dir(shop.project.outside("cache/invigil/work")).unwrap().count(), 0);
    fail(Some(reply(503, "", "")));
    shop.check(&INSTALL, &declare)
        .expect(2)
        .because("install-failed")
        .says("the patch's packages")
        .says("503");
    assert_eq!(shop.installations(), 1);
}

#[test]
fn a_full_disk_is_named_and_nothing_half_made_is_kept() {
    if is_root() {
        let script = "mkdir -p ../cache; mount -t tmpfs -o size=9m none ../cache
            \"$INVIGIL\" check --install || echo status $?; ls ../cache/invigil/packages";
        Shop::new("python")
            .project
            .with_own_mounts(script)
            .says("status 2")
            .says("the disk under")
            .says("No such file");
    }
}

#[test]
fn without_the_flag_a_missing_package_needs_review_whatever_its_module_is_called() {
    let project = Project::python();
    let depend = r#"sed -i 's/^version.*/&\ndependencies = ["python-zones>=2"]/' pyproject.toml"#;
    let lazily = "sed -i 's/^def price.*/&\\n    import atlas/' src/postage/price.py";
    let run = project.run(&["--mode", "auto"], &format!("{depend}; {lazily}"));
    run.expect(3).because("dependency-missing").says("added python-zones >=2").says("--install");
}

#[test]
fn an_import_that_no_manifest_declares_is_named() {
    let project = Project::python();
    project.commit(&[("invigil.toml", ONLY_TESTS), ("requirements.txt", "Py_Iniconfig\n")]);
    project.sh("sed -i '1i import json, iniconfig, postage\\nimport packaging.version' src/postage/price.py");
    let notes = &project.check(&["--mode", "auto"]).report["notes"];
    let note =
        notes.as_array().unwrap().iter().find(|note| note["code"] == "undeclared-import").unwrap();
    assert_eq!(
        note["details"],
        serde_json::json!([{"path": "src/postage/price.py", "line": 2, "test": null, "text": "packaging"}])
    );
}
