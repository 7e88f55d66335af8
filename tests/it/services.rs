//! Private servers, migrations and forwarded ports, with the real PostgreSQL, MariaDB and Redis.

use std::io::Write;
use std::net::TcpListener;
use std::path::Path;
use std::{fs, thread};

use crate::support::{Project, is_root, wait_until};

const EDIT: &str = "echo new >> src/value";
const PSQL: &str = "psql -qAtX -v ON_ERROR_STOP=1";
const POSTGRES: &str = "[[service]]\nkind = 'postgres'\nenv = { PGDATABASE = 'postgres' }\n";
const REDIS: &str = "[[service]]\nkind = 'redis'\n";

/// A project whose one test is this script, and whose policy also has `services`.
fn tested_by(script: &str, services: &str) -> Project {
    let project = Project::quick();
    let policy = format!("[[suite]]\ncommand = ['sh', '-e', 'tests/check']\n{services}");
    project.commit(&[("tests/check", script), ("invigil.toml", &policy)]);
    project
}

/// A folder of `tests/services`, with its packages in an ignored `.venv`.
fn application(name: &str) -> Project {
    let project = Project::with(&[(".gitignore", "__pycache__\n.venv\n")]);
    let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/services").join(name);
    project.change(&format!("cp -r '{}/.' .", files.display()));
    project.install("databases");
    project.sh(
        r#"sed "1c#!$PWD/.venv/bin/python" .venv/lib/*/site-packages/bin/alembic > .venv/bin/alembic
                  chmod +x .venv/bin/alembic"#,
    );
    project
}

/// A program that the gate finds before the host's.
fn put_on_path(project: &mut Project, name: &str, script: &str) {
    project.sh(&format!(
        "mkdir -p ../bin; printf '#!/bin/sh\\n{script}\\n' > ../bin/{name}; chmod +x ../bin/{name}"
    ));
    let path = format!("{}:{}", project.outside("bin").display(), project.variables["PATH"]);
    project.variables.insert("PATH".into(), path);
}

fn cached(project: &Project) -> usize {
    fs::read_dir(project.outside("cache/invigil/services")).map_or(0, Iterator::count)
}

const THREE_SERVERS: &str = r#"
services:
  db:
    image: postgres
    environment: {POSTGRES_USER: "An n", POSTGRES_PASSWORD: "it's $$1", POSTGRES_DB: shop}
    ports: ["543:5432"]
    volumes: ["./sql:/docker-entrypoint-initdb.d"]
  old:
    image: mysql:8
    environment: {MYSQL_USER: bob, MYSQL_PASSWORD: "b'\\", MYSQL_ROOT_PASSWORD: r, MYSQL_DATABASE: shop}
    volumes: ["./sql/item.sql:/docker-entrypoint-initdb.d/1.sql"]
  cache: {image: redis, command: --requirepass sesame}
"#;

/// Each server must hold the row of its init script alone, and then gets another.
const USE_THEM: &str = r#"
add='select count(*) from item; insert into item values (2)'
export PGUSER="An n" PGDATABASE=shop
[ "$(PGPASSWORD='it'\''s $1' psql -qAtX -h db -c "${add%;*}" -c "${add#*;}")" = 1 ]
[ "$(PGPASSWORD='it'\''s $1' psql -qAtX -h localhost -p 543 -c "${add%;*}")" = 2 ]
PGPASSWORD=wrong psql -h db -c 'select 1' && exit 1
[ "$(mariadb -N -h old -u bob "-pb'\\" shop -e "$add")" = 1 ]
mariadb -u root -pr -e 'create database other'
mariadb -h 127.0.0.1 -u root -e 'select 1' && exit 1
[ "$(redis-cli -h cache -a sesame --no-auth-warning incr n)" = 1 ]
[ "$(redis-cli ping)" != PONG ]
"#;

fn each_sandbox_has_fresh_servers(prepare: impl Fn(&mut Project)) {
    let mut project = tested_by(USE_THEM, "");
    let sql = "create table item (n int); insert into item values (1);";
    project.commit(&[("compose.yml", THREE_SERVERS), ("sql/item.sql", sql)]);
    prepare(&mut project);
    let agent = format!("grep 'MySQL on port 3306' $INVIGIL_RULES && sh -e tests/check && {EDIT}");
    project.run(&[], &agent).expect(0);
    let entries = cached(&project);
    project.exec(&[], "sh -e tests/check").expect(0);
    assert_eq!(cached(&project), entries);
    project.call(&["clean"]).expect(0);
    assert_eq!([entries, cached(&project)], [5, 0]);
}

#[test]
fn the_tests_and_the_agent_each_get_fresh_servers_where_the_compose_file_puts_them() {
    each_sandbox_has_fresh_servers(|_| {});
}

#[test]
fn a_migration_gets_the_other_variables_of_the_job_that_its_server_was_found_in() {
    let migration = "[[migration]]\nfiles = ['sql']\n\
                     command = 'psql -U postgres -c \"create table $TABLE ()\"'\n";
    let script = format!("[ -z \"${{TABLE-}}\" ]; {PSQL} -U postgres -c 'select from item'");
    let project = tested_by(&script, migration);
    let workflow = "jobs:\n  test:\n    env: {TABLE: item}\n    services:\n      \
                    db: {image: postgres, ports: ['5432:5432']}\n";
    project.commit(&[(".github/workflows/test.yml", workflow)]);
    project.call(&["doctor"]).expect(0);
}

#[test]
fn servers_need_no_root() {
    if is_root() {
        each_sandbox_has_fresh_servers(|project| project.become_user(4242));
    }
}

#[test]
fn the_data_is_copied_where_no_overlay_can_be_mounted() {
    if is_root() {
        let project = tested_by(&format!("{PSQL} -c 'create table item ()'"), POSTGRES);
        let script = format!(
            "mkdir ../cache; mount -t ramfs cache ../cache; $INVIGIL run -- sh -c '{EDIT}'"
        );
        project.with_own_mounts(&script).expect(0);
    }
}

#[test]
fn a_server_is_confined_as_the_command_is() {
    let project = tested_by("true", POSTGRES);
    project.sh("echo private > ../note");
    let note = project.outside("note").display().to_string();
    let ask = format!("{PSQL} -c \"select pg_read_file('{note}')\"");
    project.exec(&["--read", &note], &ask).expect(0).says("private");
    project.exec(&[], &ask).expect(1).says("No such file");
    let status = format!("{PSQL} -c \"select pg_read_file('/proc/self/status')\"");
    let status = project.exec(&[], &status);
    status.says("Seccomp:\t2").says("CapEff:\t0000000000000000").says("NoNewPrivs:\t1");
}

const ADD_DONE: &str = r#"cd backend
sed -i '/"title", sa.String/a\    sa.Column("done", sa.Boolean, server_default="false"),' shop/items.py
printf '\n\ndef test_not_done():\n    assert items.add("tea").done is False\n' >> tests/test_items.py
"#;
const MIGRATION: &str = r#"cat > shop/migrations/versions/b_done.py <<END
import sqlalchemy as sa
from alembic import op

revision = "b"
down_revision = "a"


def upgrade():
    op.add_column("item", sa.Column("done", sa.Boolean, server_default="false"))


def downgrade():
    op.drop_column("item", "done")
END"#;

#[test]
fn a_column_needs_its_migration_whatever_the_agent_did_to_its_own_database() {
    let project = application("alembic");
    let by_hand = format!(
        "{ADD_DONE}{PSQL} -U shop -p 5433 -c 'alter table item add done bool default false' && python -m pytest"
    );
    let run = project.run(&["--mode", "auto"], &by_hand);
    run.expect(1).says("2 passed").because("tests-failed").says("done");

    let run = project.run(&["--mode", "auto"], &format!("{ADD_DONE}{MIGRATION}"));
    run.expect(0).says("these new lines never ran").says("drop_column");
}

#[test]
fn a_model_that_the_tests_let_through_and_a_broken_or_edited_migration_are_stopped() {
    let project = application("alembic");
    let check = |script: &str| {
        project.sh(&format!("git checkout -q .; git clean -qf; {script}"));
        project.check(&["--mode", "auto"])
    };
    let widen = "sed -i 's/String(50)/String(80)/' backend/shop/items.py";
    check(widen).expect(1).because("migration-missing").says("modify_type item title");
    let broken =
        format!("{ADD_DONE}{}", MIGRATION.replace("add_column(\"item", "add_column(\"gone"));
    check(&broken).expect(1).says("the migrations could not be applied").says("gone");
    let edited = check(&format!("{widen} backend/shop/migrations/versions/a_items.py"));
    edited.expect(3).because("migration-edited");
}

#[test]
fn a_django_migration_that_no_test_can_notice_is_accepted_with_its_proven_model() {
    let project = application("django");
    project.sh(r#"sed -i 's/"New")/&, ("paid", "Paid")/' shop/models.py
        printf '\n    def test_paid(self):\n        self.assertEqual(Order(state="paid").get_state_display(), "Paid")\n' >> shop/tests.py"#);
    project
        .check(&["--mode", "auto"])
        .expect(1)
        .because("migration-missing")
        .says("Alter field state");
    let made = project
        .exec(&[], "python manage.py makemigrations -v0 -n paid; cat shop/migrations/0002_paid.py");
    project.write("shop/migrations/0002_paid.py", &made.expect(0).stdout);
    project.check(&["--mode", "auto"]).expect(0);
}

#[test]
fn prismas_migrations_are_applied_even_without_its_engine() {
    let project = tested_by(&format!("{PSQL} -U postgres -d shop -c \"$(cat src/value)\""), "");
    project.commit(&[
        ("compose.yml", "services: {db: {image: postgres}}"),
        (".env.example", "DATABASE_URL=postgresql://postgres@localhost/shop?schema=public"),
        ("package.json", "{}"),
        ("prisma/schema.prisma", "datasource db {\n  provider = \"postgresql\"\n}\n"),
        ("prisma/migrations/1/migration.sql", "create table item (id int);"),
        ("src/value", "select id from item"),
    ]);
    project.write("src/value", "select done from item");
    project.check(&["--mode", "auto"]).expect(1).because("tests-failed");
    project.write("prisma/migrations/2/migration.sql", "alter table item add done int;");
    project.check(&["--mode", "auto"]).expect(3).because("exit-status-only");
    project.write("prisma/migrations/1b/migration.sql", "alter table gone add done int;");
    project.check(&["--mode", "auto"]).expect(1).says("the migrations could not be applied");
}

const STORE: &str = "import subprocess
def ask(*words):
    return int(subprocess.check_output(['redis-cli', *words]))
def add(title: str):
    return ask('rpush', 'items', title.encode().hex())
";
const STORE_TESTS: &str = "import unittest, store
class T(unittest.TestCase):
    def test_add(self):
        self.assertTrue(store.add('tea'))
";

#[test]
fn mutants_and_compared_calls_reach_the_sandboxs_own_server() {
    let project = Project::with(&[
        ("store.py", STORE),
        ("test_store.py", STORE_TESTS),
        ("invigil.toml", REDIS),
    ]);
    project.write("store.py", &format!("{STORE}def count():\n    return ask('llen', 'items')\n"));
    let test = "    def test_count(self):\n        store.ask('del', 'items'), store.add('a'), store.add('b')\n        \
                self.assertEqual(store.count(), 2)\n";
    project.write("test_store.py", &format!("{STORE_TESTS}{test}"));
    project.check(&["--mode", "auto"]).expect(0).says("tests notice");

    project.sh("git checkout -q .");
    project
        .write("store.py", &STORE.replace("title.encode().hex()", "bytes(title, 'utf-8').hex()"));
    assert!(!project.check(&[]).codes().contains(&"behaviour-changed"));
}

// It takes no argument, so that the search makes few calls: each starts a process.
const CLOSE: &str = "const { execFileSync } = require('node:child_process');
exports.close = function () {
  execFileSync('redis-cli', ['set', 'order', 'closed']);
  return 1;
};
";

#[test]
fn calls_that_use_a_server_do_not_show_a_change_to_be_the_same() {
    let test = "require('node:test')('close', () => require('node:assert').equal(require('./store').close(), 1));\n";
    let manifest = r#"{"scripts": {"test": "node --test"}}"#;
    let project = Project::with(&[
        ("store.js", CLOSE),
        ("store.test.js", test),
        ("package.json", manifest),
        ("invigil.toml", REDIS),
    ]);
    project.write("store.js", &CLOSE.replace("closed", "open"));
    project.check(&[]).expect(3).because("not-compared").says("an effect that can be compared");

    // The same call is evidence where it leaves the server alone.
    let offline = CLOSE.replace("execFileSync(", "Array(");
    project.commit(&[("store.js", &offline)]);
    project.write("store.js", &offline.replace("closed", "open"));
    project.check(&[]).expect(0);
}

#[test]
fn detection_gives_way_to_a_project_that_does_better_without_it() {
    let compose =
        "services:\n  db: {image: postgres}\n  web: {build: ., environment: {DB_USER: postgres}}\n";
    let project = tested_by("[ -z \"$DB_USER\" ]", "");
    project.commit(&[("compose.yml", compose)]);
    project.exec(&[], "sh -e tests/check").expect(1);
    project.run(&[], EDIT).expect(0);
    // The remembered baseline has the choice too.
    project.check(&[]).expect(0).says("remembered");
    project.call(&["doctor"]).expect(0).says("more tests pass without the services");
}

#[test]
fn a_missing_program_or_extension_is_named_with_its_package() {
    let project = tested_by("true", &format!("{POSTGRES}extensions = ['vector', 'unheard_of']"));
    project
        .run(&[], EDIT)
        .expect(2)
        .says("no PostgreSQL with the extension")
        .says("Install Debian's package postgresql-");
    if is_root() {
        let project = tested_by("redis-cli ping", "");
        project.commit(&[("compose.yml", "services: {cache: {image: redis}}")]);
        project
            .call(&["doctor"])
            .expect(0)
            .says("each sandbox has its own Redis on port 6379, as in compose.yml");
        let hide = "mount --bind /dev/null /usr/bin/redis-server; $INVIGIL doctor";
        project.with_own_mounts(hide).expect(2).says("Install Debian's package redis-server");
    }
}

#[test]
fn a_server_that_will_not_start_is_not_the_patchs_fault() {
    let mut project = tested_by("redis-cli ping", REDIS);
    put_on_path(&mut project, "redis-server", "echo no such module; exit 3");
    let run = project.run(&[], EDIT);
    run.expect(2).says("Redis on port 6379 did not start").says("no such module");
}

#[test]
fn a_server_that_ends_voids_a_test_run_but_comes_back_for_the_agent() {
    let stop = "redis-cli shutdown; until redis-cli ping; do :; done";
    let project = tested_by(&format!("grep -q new src/value || exit 0\n{stop}"), REDIS);
    let run = project.run(&[], &format!("{stop}; {EDIT}"));
    run.expect(2).says("PONG").says("exited 0").says("Redis on port 6379 ended while in use");
}

#[test]
fn data_that_was_not_finished_is_not_kept() {
    let migration = "[[migration]]\ncommand = 'sh db/up.sh'\nfiles = ['db']\n";
    let project = tested_by(&format!("{PSQL} -c 'table item'"), &format!("{POSTGRES}{migration}"));
    let create = format!("{PSQL} -c 'create table item ()'");
    project.commit(&[("db/up.sh", &format!("{create}; echo halfway; false"))]);
    project
        .run(&[], EDIT)
        .expect(2)
        .says("the migrations in db could not be applied")
        .says("halfway");
    assert_eq!(cached(&project), 1);

    project.commit(&[("db/up.sh", &format!("{create}; [ -z \"$HANG\" ] || exec sleep 600"))]);
    let started = project.start(&["--test-env", "HANG=1"], EDIT);
    wait_until("the server starts", || {
        !project.try_sh("find ../cache -name 0.log").stdout.is_empty()
    });
    started.signal(nix::sys::signal::SIGKILL);
    started.finish();
    assert_eq!(cached(&project), 1);
    project.run(&[], EDIT).expect(0);
}

#[test]
fn a_full_disk_is_named_and_leaves_no_data() {
    if is_root() {
        let script = "mkdir -p ../cache; mount -t tmpfs -o size=12m none ../cache
                      $INVIGIL doctor || ls ../cache/invigil";
        let run = tested_by("true", POSTGRES).with_own_mounts(script);
        run.says("not ready").says("space");
        assert!(!run.stdout.contains("services"));
    }
}

#[test]
fn a_bad_service_is_shown_with_its_line() {
    for (entry, fault) in [
        ("kind = 'mongo'", "unknown value `mongo`"),
        ("kind = 'redis'\nport = 0", "nonzero"),
        ("kind = 'redis'\nhosts = ['a b']", "is not a host name"),
        ("kind = 'redis'\n[[service]]\nkind = 'mysql'\nport = 6379", "two services have this port"),
        ("kind = 'mysql'\ninit = ['gone.sql']", "is not in the base commit"),
    ] {
        let project = tested_by("true", &format!("[[service]]\n{entry}"));
        project.run(&[], EDIT).expect(2).because("bad-policy").says("invigil.toml:").says(fault);
    }
    tested_by("true", REDIS)
        .run(&["--forward-port", "6379"], EDIT)
        .expect(2)
        .says("Leave out --forward-port");
}

#[test]
fn doctor_needs_a_passing_test_and_its_advice_for_a_missing_server_works() {
    let project = tested_by("redis-cli ping", "");
    let doctor = project.call(&["doctor", "--mode", "auto"]);
    doctor.expect(2).says("no test passes on the base");
    let advice = doctor.stderr.split_once("\n[[service]]\n").unwrap().1.lines().next().unwrap();
    project.commit(&[(
        "invigil.toml",
        &format!("{}[[service]]\n{advice}\n", project.read("invigil.toml")),
    )]);
    project.call(&["doctor", "--mode", "auto"]).expect(0);
}

#[test]
fn init_suggests_services_migrations_and_tools_below_the_root_in_a_form_that_works() {
    let project = application("alembic");
    let schema = "datasource db {\n  url = env(\"DATABASE_URL\")\n}\n";
    project.commit(&[
        ("apps/web/package.json", "{}"),
        ("apps/web/tsconfig.json", "{}"),
        ("apps/web/prisma/schema.prisma", schema),
        ("apps/web/prisma/migrations/1/migration.sql", ""),
    ]);
    let printed = project.call(&["init", "--print"]);
    printed
        .says("name = \"tsc in apps/web\"")
        .says("prisma migrate deploy --schema prisma/schema.prisma");
    let entries = printed
        .stdout
        .split("\n\n")
        .filter(|entry| entry.contains("# [[") && !entry.contains("prisma"));
    let lines =
        entries.flat_map(|entry| entry.lines().skip(1)).map(|line| format!("{}\n", &line[2..]));
    project.commit(&[("invigil.toml", &String::from_iter(lines))]);
    project
        .call(&["doctor"])
        .expect(0)
        .says("its own PostgreSQL on port 5433: ")
        .says("versions are applied");
}

/// The port of a listener that greets each client.
fn greeter() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        listener.incoming().flatten().for_each(|mut it| drop(it.write(b"hello\n")))
    });
    port.to_string()
}

#[test]
fn runs_take_turns_only_at_a_port_that_their_tests_use() {
    let (used, unused) = (greeter(), greeter());
    let project = tested_by(&format!("bash -c 'read -r _ < /dev/tcp/127.0.0.1/{used}'"), "");
    let flags = ["--base", "HEAD", "--forward-port", &used, "--forward-port", &unused];
    let first = project.start(&flags, &format!("echo working; cat; {EDIT}")).until("working");

    let other = Project::quick().run(&["--forward-port", &unused], EDIT);
    other.expect(0).never_says("waiting for").never_says("forwarded");
    let second = project.start(&flags, "true");
    wait_until("the second run waits", || {
        project.try_sh("grep -q 'waiting for another run' ../.tmp*/stderr").status == Some(0)
    });
    first.finish().expect(0).says(&format!("forwarded port {used}"));
    second.finish().expect(1).because("no-changes");
}

#[test]
fn a_function_that_needs_a_forwarded_port_is_not_accused_of_noticing_the_tests() {
    let port = greeter();
    let source = format!(
        "import socket\ndef greet(name):\n    return socket.create_connection(('127.0.0.1', {port})).recv(5).decode()\n"
    );
    let tests = "import unittest, door\nclass T(unittest.TestCase):\n    def test_any(self):\n        self.assertIn('hello', door.greet('a'))\n";
    let project = Project::with(&[("door.py", &source), ("test_door.py", tests)]);
    project.write("door.py", &source.replace("decode()", "decode() + name"));
    let test = "    def test_name(self):\n        self.assertEqual(door.greet('b'), 'hellob')\n";
    project.write("test_door.py", &format!("{tests}{test}"));
    project.check(&["--mode", "auto", "--forward-port", &port]).expect(0);
}
