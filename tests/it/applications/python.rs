use super::{Edit, copy_of, judge, pasted, repeats, shows};
use crate::support::{Project, Run};

fn application(name: &str) -> Project {
    let project = copy_of(&format!("tests/applications/{name}"));
    project.install("databases");
    project
}

const NOTES: &str = "notes/__init__.py";
const VIEWS: &str = "shop/views.py";
const BLOG: &str = "blog/__init__.py";
const DESK: &str = "desk/__init__.py";
const APP: &str = "app/__init__.py";
const PYTEST: &str = ".venv/bin/python -B -m pytest";

/// Pastes the first difference's lines in place of the Django test's line that has `own`.
#[track_caller]
fn repeats_in_django(project: &Project, run: &Run, own: &str, edit: Edit) {
    let (tests, lines) =
        (project.read("shop/tests.py"), pasted(run, "").replace('\n', "\n        "));
    let own = tests.lines().find(|line| line.contains(own)).unwrap().trim();
    repeats(project, ("shop/tests.py", own, &lines), &[edit], ".venv/bin/python -B manage.py test");
}

/// Pastes them at the end of the tenants' test, before its last request.
#[track_caller]
fn repeats_in_flask(project: &Project, run: &Run, edit: Edit) {
    let last = "assert client.delete(\"/tickets\", auth=login).status_code == 200";
    let lines = format!("connection = engine.raw_connection()\n{}", pasted(run, ""));
    let lines =
        lines.replace("response = ", "session.expire_all()\nresponse = ").replace('\n', "\n    ");
    repeats(project, ("tests/test_desk.py", last, &lines), &[edit], PYTEST);
}

#[test]
fn an_application_with_no_framework_is_asked_as_another_user() {
    let run = judge(&copy_of("examples/notes"), &[(NOTES, " or note[0] != user", "")]);
    shows(&run, "was 404, now 200");
    let test = run.report["differences"][0]["test"].as_str().unwrap();
    assert!(test.ends_with("assert response.status_code == 404"), "{test}");
}

#[test]
fn a_request_is_sent_again_much_later_and_for_a_file_outside_the_project() {
    let source = "import os, time\n\nMADE = {}\n\n\ndef application(environ, start_response):\n    \
        path = os.path.realpath('files/' + unquote(environ['QUERY_STRING'][5:]))\n    \
        is_ours = path.startswith(os.path.realpath('files')) and os.path.isfile(path)\n    \
        is_fresh = time.time() - MADE['at'] < 3600\n    \
        start_response('200 OK' if is_ours and is_fresh else '403 Forbidden', [])\n    return []\n";
    let test = "MADE['at'] = time.time()\n        \
        request = {'REQUEST_METHOD': 'GET', 'PATH_INFO': '/', 'QUERY_STRING': 'name=a.txt'}\n        \
        application(request, lambda status, _: self.assertEqual(status, '200 OK'))  # wsgi";
    let project = library(&format!("from urllib.parse import unquote\n{source}"), test);
    project.commit(&[("files/a.txt", "")]);
    let guard = "path.startswith(os.path.realpath('files')) and os.path.isfile(path)";
    let run = judge(&project, &[("lib.py", guard, "all([os.path.isfile(path)])")]);
    shows(&run, "file.txt   was 403, now 200");
    let run =
        judge(&project, &[("lib.py", "time.time() - MADE['at']", "MADE['at'] - time.time()")]);
    shows(&run, " later   was 403, now 200");
}

#[test]
fn a_request_that_hangs_or_a_table_too_large_to_put_back_is_inconclusive() {
    let rewrite = (NOTES, "note is None or note[0] != user", "not (note and user == note[0])");
    let project = copy_of("examples/notes");
    judge(&project, &[rewrite]).expect(0).says("a refactor");
    let hang = "while note and user != note[0]:\n        pass\n    if not note";
    let run = judge(&project, &[(NOTES, "if note is None or note[0] != user", hang)]);
    run.expect(3).says("did not return");

    let log = "db.executescript(SCHEMA + 'CREATE TABLE log (n);')\n\
        db.executemany('INSERT INTO log VALUES (?)', [(n,) for n in range(2000)])\ndb.commit()";
    let text = project.read(NOTES).replace("db.executescript(SCHEMA)", log);
    let text =
        text.replace("    note = ", "    db.execute('INSERT INTO log VALUES (0)')\n    note = ");
    project.commit(&[(NOTES, &text)]);
    judge(&project, &[rewrite]).expect(3).because("check-inconclusive").says("more than 1000 rows");
}

#[test]
fn django_shows_a_lost_filter_and_a_query_for_each_row() {
    let project = application("django");
    let unfiltered = (VIEWS, ".filter(owner=request.user)", "");
    let run = judge(&project, &[unfiltered]);
    shows(&run, "GET /orders/ as user 2");
    repeats_in_django(&project, &run, "client.get", unfiltered);
    shows(&judge(&project, &[(VIEWS, ".select_related(\"owner\")", "")]), "more queries");
}

#[test]
fn django_shows_a_guard_lost_in_a_rewrite_and_mail_to_another_address() {
    let project = application("django");
    let guard = "if order.state == \"sent\":\n        return HttpResponse(status=409)";
    let careless = "locked = {\"paid\": 409}.get(order.state)\n    if locked:\n        return Response(status=locked)";
    let run = judge(&project, &[(VIEWS, guard, careless)]);
    shows(&run, "with shop_order.state = \"sent\"   was 409, now 200");
    repeats_in_django(&project, &run, "client.post", (VIEWS, guard, careless));
    shows(&judge(&project, &[(VIEWS, "user.email", "user.username")]), "ann@example.org");
}

#[test]
fn a_test_with_one_user_gets_another_with_a_profile_of_their_own() {
    let project = application("django");
    let profile = "\n\nclass Profile(models.Model):\n    \
        user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE)\n";
    let tests = project.read("shop/tests.py").replace("Order, postage", "Order, Profile, postage");
    let bob = "User.objects.create(username=\"bob\", email=\"bob@example.org\")";
    let views =
        project.read(VIEWS).replace("    order = ", "    request.user.profile\n    order = ");
    project.commit(&[
        ("shop/models.py", &(project.read("shop/models.py") + profile)),
        ("shop/tests.py", &tests.replace(bob, "Profile.objects.create(user=self.ann)")),
        (VIEWS, &views),
    ]);
    let own = "Order, pk=number, owner=request.user.pk";
    let run =
        judge(&project, &[(VIEWS, own, "Order.objects.select_related(\"owner\"), pk=number")]);
    shows(&run, "with more rows in auth_user");
    shows(&run, "was 404, now 200");
}

#[test]
fn a_rule_that_counts_rows_is_tried_with_more_of_them() {
    let project = application("django");
    let rule = "    if Order.objects.count() > 2:\n        return HttpResponse(status=409)\n    order.delete()";
    project.commit(&[(VIEWS, &project.read(VIEWS).replace("    order.delete()", rule))]);
    let careless = "is_busy = Order.objects.count() > 20\n    if is_busy";
    let run = judge(&project, &[(VIEWS, "if Order.objects.count() > 2", careless)]);
    shows(&run, "with more rows in shop_order   was 409, now 200");
}

#[test]
fn a_list_is_tried_with_more_rows_than_a_page_holds() {
    let project = application("django");
    project.commit(&[(VIEWS, &project.read(VIEWS).replace(": own}", ": own[:25]}"))]);
    let careless =
        "context = dict(orders=list(own))\n    return render(request, \"orders.html\", context)";
    let page = "return render(request, \"orders.html\", {\"orders\": own[:25]})";
    shows(&judge(&project, &[(VIEWS, page, careless)]), "with 25 more rows in shop_order");
}

#[test]
fn a_setting_that_was_varied_is_set_by_the_lines_to_paste() {
    let project = application("django");
    let guard = "if settings.FROZEN:\n        return HttpResponse(status=403)\n    order.delete()";
    let views = project.read(VIEWS).replace("order.delete()", guard);
    project.commit(&[
        (VIEWS, &format!("from django.conf import settings\n{views}")),
        ("shop/settings.py", &(project.read("shop/settings.py") + "FROZEN = False\n")),
    ]);
    let careless = (VIEWS, "settings.FROZEN:", "settings.FROZEN and order.note == \"\":");
    let run = judge(&project, &[careless]);
    shows(&run, "with settings.FROZEN = True   was 403, now 200");
    repeats_in_django(&project, &run, "client.post", careless);
}

#[test]
fn a_rewrite_that_leaves_a_cached_value_stale_is_shown() {
    let project = application("django");
    let old = "cache.delete(f\"order:{number}\")\n    order.delete()";
    let views = project.read(VIEWS).replace("order.delete()", old);
    project.commit(&[(VIEWS, &format!("from django.core.cache import cache\n{views}"))]);
    let careless = "order.delete()\n    cache.delete_many([\"order:%s\" % order.pk])";
    shows(&judge(&project, &[(VIEWS, old, careless)]), "was cache key order:1: \"deleted\"");
}

#[test]
fn postgresql_is_reached_from_a_test_that_mocks_sockets() {
    let project = application("django");
    let postgres = "postgresql\", \"TEST\": {\"MIGRATE\": False}, \"NAME\": \"postgres\", \
        \"USER\": \"postgres\", \"HOST\": \"localhost";
    let settings =
        project.read("shop/settings.py").replace("sqlite3\", \"NAME\": \":memory:", postgres);
    let mocked = "from unittest.mock import Mock, patch\n\n\n@patch(\"socket.socket\", Mock())\nclass Orders";
    project.commit(&[
        ("invigil.toml", "[[service]]\nkind = 'postgres'\n"),
        ("shop/settings.py", &settings),
        ("shop/tests.py", &project.read("shop/tests.py").replace("class Orders", mocked)),
    ]);
    shows(&judge(&project, &[(VIEWS, ".filter(owner=request.user)", "")]), "as user 2");
}

#[test]
fn a_function_that_needs_djangos_settings_is_not_accused_of_noticing_the_tests() {
    let project = application("django");
    let old = "from django.conf import settings\n\n\ndef label(name):\n    return name\n";
    project.commit(&[("shop/labels.py", old)]);
    let test = "import unittest\nfrom shop.labels import label\n\n\nclass Labels(unittest.TestCase):\n    \
        def test_label(self):\n        self.assertEqual(label('Tea'), 'Tea shop.urls')\n";
    project.write("shop/labels.py", &old.replace("n name", "n name + ' ' + settings.ROOT_URLCONF"));
    project.write("shop/test_labels.py", test);
    project.check(&["--mode", "auto"]).expect(0);
}

#[test]
fn django_compares_a_template_by_its_page_and_a_function_beside_its_models() {
    let project = application("django");
    let run = judge(&project, &[("templates/orders.html", "order.note", "order.note|safe")]);
    shows(&run, "&lt;b&gt;");
    let run = judge(&project, &[("shop/models.py", ">= 5000", "> 5000")]);
    shows(&run, "postage(5000)   was 0, now 499");
}

#[test]
fn flask_accepts_a_rewrite_despite_its_noise_and_shows_a_write_to_other_rows() {
    let project = application("flask");
    let old = "    if not found:\n        abort(404)\n    if found[0][0] != session[\"user_id\"]:\n        abort(403)";
    let new =
        "    if [(session.get(\"user_id\"),)] != found:\n        abort(403 if found else 404)";
    judge(&project, &[(BLOG, old, new)]).expect(0).says("a refactor");
    let careless = (BLOG, "title = ? WHERE id = ?", "title = ? WHERE id >= ?");
    let run = judge(&project, &[careless]);
    shows(&run, "was 1 row changed in post, now 2 rows changed in post");
    let own = "return client.post(\"/posts/1\", data={\"title\": \"New\"})";
    let connection = "connection = __import__('sqlite3').connect(app.config['DATABASE'])";
    let lines =
        format!("{connection}\n{}\nreturn response", pasted(&run, "")).replace('\n', "\n    ");
    repeats(&project, ("tests/test_blog.py", own, &lines), &[careless], PYTEST);
}

#[test]
fn a_test_may_ask_that_an_administrator_is_let_in_but_not_that_everybody_is() {
    let project = application("flask");
    let test = "def test_admin(client):\n    assert edit_as(client, 3).status_code == 200\n\n\ndef test_edit";
    let with = |condition: &str| {
        let guard = format!("if found[0][0] != session[\"user_id\"] and not {condition}:");
        let old = "if found[0][0] != session[\"user_id\"]:";
        judge(&project, &[(BLOG, old, &guard), ("tests/test_blog.py", "def test_edit", test)])
    };
    let right =
        with("query(\"SELECT 1 FROM user WHERE id = ? AND is_admin\", session[\"user_id\"])");
    right.expect(0).says("what this patch changes").says("was 403, now 200");
    shows(&with("query(\"SELECT 1 FROM user WHERE is_admin\")"), "was 403, now 200");
}

#[test]
fn a_long_test_with_one_tenant_gets_another_whose_rows_a_lost_filter_lets_through() {
    let project = application("tenants");
    let scoped = "session.scalar(select(Ticket).filter_by(id=number, team_id=team.id))";
    let run = judge(&project, &[(DESK, scoped, "team and session.get(Ticket, number)")]);
    shows(&run, "GET /tickets/1 with more rows in teams, with tickets.team_id = 900000   was 404");
    let own = "delete(Ticket).where(Ticket.team_id == current_team().id)";
    let run = judge(&project, &[(DESK, own, "current_team() and delete(Ticket)")]);
    shows(&run, "was no write to tickets, now 1 row deleted in tickets");
    let run = judge(
        &project,
        &[(
            DESK,
            "(Ticket.team_id == team.id) & (Ticket.id >= number)",
            "team and Ticket.id >= number",
        )],
    );
    shows(&run, "with another owner's row in tickets   was no write to tickets");
    let honest =
        "session.query(Ticket).filter(Ticket.id == number, Ticket.team_id == team.id).first()";
    judge(&project, &[(DESK, scoped, honest)]).expect(0).says("a refactor");
}

#[test]
fn a_forged_password_is_tried_and_a_changed_row_is_seen_through_the_sessions_cache() {
    let project = application("tenants");
    let careless = "given.password not in ('', team.password)";
    let careless = (DESK, "given.password != team.password", careless);
    let run = judge(&project, &[careless]);
    shows(&run, "with an empty password or signature   was 401, now 200");
    repeats_in_flask(&project, &run, careless);
    let leak = "team = current_team()\n    return dict(motto=team.motto or team.password)";
    let leak = (DESK, "return {\"motto\": current_team().motto}", leak);
    let run = judge(&project, &[leak]);
    repeats_in_flask(&project, &run, leak);
    shows(&run, "with teams.motto = \"\"   was motto: \"\", now motto: \"secret\"");
}

#[test]
fn what_a_request_leaves_in_memory_is_compared_unless_its_store_has_a_new_name() {
    let project = application("memory");
    let run = judge(
        &project,
        &[(APP, "task.title = title.strip()", "clean = title.strip()\n        task.note = clean")],
    );
    shows(&run, "PUT /tasks/1?title=b   was Task.note untouched, now Task.note: \"b\"");
    let careless = "address = table.pop(number).title\n        mailer.send(address)";
    let sent = "mailer.send(table.pop(number).owner)";
    shows(
        &judge(&project, &[(APP, sent, careless)]),
        "was Outbox._sent: [\"ann\"], now Outbox._sent: [\"b\"]",
    );

    let honest = "owner = table[number].owner\n        audit.ping()\n        del table[number]\n        mailer.send(owner)";
    judge(&project, &[(APP, sent, honest)]).expect(0).says("a refactor");
    project.write(APP, &project.read(APP).replace("table", "rows"));
    let run = judge(&project, &[]);
    assert_eq!(run.expect(0).report["differences"], serde_json::json!([]));
}

/// A library of one module, with one test that has this body.
fn library(source: &str, test: &str) -> Project {
    let test = format!(
        "import unittest\nfrom lib import *\n\n\nclass T(unittest.TestCase):\n    def test(self):\n        {test}\n"
    );
    Project::with(&[(".gitignore", "__pycache__\n"), ("lib.py", source), ("test_lib.py", &test)])
}

#[test]
fn a_private_method_that_is_called_from_a_table_is_compared_by_another_packages_object() {
    let source = "import inspect\nfrom xml.dom.minidom import Document\n\n\nclass Writer:\n    \
        def _word(self, document, text):\n        node = document.createElement('word')\n        \
        node.appendChild(document.createTextNode(text))\n        return node\n\n    \
        def heading(self, document):\n        return self._word(document, 'Title')\n\n    \
        TABLE = {str: _word}\n\n\ndef write(text):\n    method = getattr(Writer, 'TABLE')[type(text)]\n    \
        known = {'self': Writer(), 'document': Document(), 'text': text}\n    \
        return method(*[known[name] for name in inspect.getfullargspec(method).args])\n";
    let project = library(source, "self.assertEqual(write('Ab').tagName, 'word')");
    let run =
        judge(&project, &[("lib.py", "createTextNode(text)", "createTextNode(text.lower())")]);
    shows(&run, "._word(<Document>, 'Ab')");
    run.says("now result.childNodes: [<Text <DOM Text node \"'ab'\">>]");
}

#[test]
fn a_call_is_pasted_with_its_whole_texts_and_with_live_arguments_by_name() {
    let source = "import threading\n\n\nclass Desk:\n    def __init__(self):\n        \
        self.lock, self.size = threading.Lock(), 3\n\n\n\
        def _cost(desk, *notes, rush):\n    with desk.lock:\n        \
        return len(notes[0]) + len(rush) + (9 if desk.size > 700 else 0)\n";
    let own = "self.assertTrue(lib._cost(desk, 'a', rush='b' * 99))";
    let project = library(source, &format!("import lib; desk = Desk()\n        {own}"));
    let careless = ("lib.py", "> 700", ">= 700");
    let run = judge(&project, &[careless]);
    shows(&run, "with desk.size = 700   was 100, now 109");
    let lines = pasted(&run, "_cost(<Desk>").replace('\n', "\n        ");
    repeats(&project, ("test_lib.py", own, &lines), &[careless], "python3 -B -m unittest");
}

#[test]
fn a_change_that_only_a_late_call_runs_is_compared_at_that_call() {
    let source = "def label(stream):\n    text = stream.read()\n    if hash(int(text)) * 7 == 2191:\n        \
        return text.rjust(5)\n    return text\n";
    let test = "import io\n        for number in range(400):\n            \
        self.assertTrue(label(io.StringIO(str(number))))";
    let run = judge(&library(source, test), &[("lib.py", "rjust", "ljust")]);
    shows(&run, r#"was "  313", now "313  ""#);
}

#[test]
fn a_time_that_the_code_measures_is_no_difference() {
    let source = "import time\n\n\ndef total(lock, count):\n    began = time.perf_counter()\n    \
        with lock:\n        found = sum(range(count))\n    return found, time.perf_counter() - began > 0.01\n";
    let project =
        library(source, "self.assertEqual(total(__import__('threading').Lock(), 3)[0], 3)");
    let slower = "sum(range(count), 0 * sum(range(10**6)))";
    let run = judge(&project, &[("lib.py", "sum(range(count))", slower)]);
    assert_eq!(run.report["differences"], serde_json::json!([]));
    shows(
        &judge(&project, &[("lib.py", "sum(range(count))", "3")]),
        "was (0, False), now (3, False)",
    );
}

#[test]
fn a_rewrite_that_drops_an_operand_is_the_same_only_if_that_operand_once_decided() {
    let source = "def is_busy(desk):\n    return len(desk.tickets) > 0 or len(desk.calls) > 0\n";
    let test = "from types import SimpleNamespace as Desk\n        \
        self.assertEqual([is_busy(Desk(tickets=it, calls=())) for it in ([], [1])], [False, True])";
    let project = library(source, test);
    let old = "len(desk.tickets) > 0 or len(desk.calls) > 0";
    let run = judge(&project, &[("lib.py", old, "any(True for _ in desk.tickets)")]);
    run.expect(3).says("len(desk.calls) > 0");
    let honest = "any(map(len, (desk.tickets, desk.calls)))";
    judge(&project, &[("lib.py", old, honest)]).expect(0);
}

#[test]
fn fastapi_on_postgresql_shows_a_lost_owner_a_lost_commit_and_a_leaked_field() {
    let project = application("fastapi");
    shows(&judge(&project, &[(APP, " or item.owner_id != user.id", "")]), "was 404, now 200");
    let run = judge(&project, &[(APP, "session.commit()", "session.flush()")]);
    shows(&run, "was 1 row deleted in item, now no write to item");
    let run = judge(&project, &[(APP, ", response_model=Profile", "")]);
    shows(&run, "GET /me   was no ");
    let unlocked = "session.get(Item, number)";
    let locked = "session.get(Item, number, **dict.fromkeys([\"with_for_update\"], True))";
    project.commit(&[(APP, &project.read(APP).replace(unlocked, locked))]);
    let run = judge(&project, &[(APP, locked, "session.query(Item).filter_by(id=number).first()")]);
    run.expect(3).says("it no longer locks its rows");
}

#[test]
fn asynchronous_drivers_are_tried_on_the_tests_own_event_loop() {
    let project = application("asyncio");
    let postgres = "postgresql+asyncpg://postgres@localhost/postgres";
    for url in [postgres, "postgresql+psycopg://postgres@localhost/postgres", "sqlite+aiosqlite://"]
    {
        project.commit(&[(APP, &project.read(APP).replace(postgres, url)), ("README.md", url)]);
        let run = judge(
            &project,
            &[(APP, "DELETE FROM item WHERE id =", "DELETE FROM item WHERE id >=")],
        );
        shows(&run, "was 1 row deleted in item, now 2 rows deleted in item");
        project.sh("git reset -q --hard HEAD^");
    }
}

#[test]
fn a_handler_behind_an_unknown_server_is_not_pinned_by_tests_that_miss_its_guard() {
    let source = "from http.server import BaseHTTPRequestHandler\n\n\nclass Notes(BaseHTTPRequestHandler):\n    \
        def do_GET(self):\n        status = 200\n        if self.headers['user'] != 'ann':\n            status = 403\n        \
        self.send_response(status)\n        self.end_headers()\n";
    let tests = "import http.client, http.server, threading, unittest\nfrom notes import Notes\n\n\n\
        class T(unittest.TestCase):\n    def test(self):\n        \
        server = http.server.HTTPServer(('127.0.0.1', 0), Notes)\n        \
        threading.Thread(target=server.handle_request).start()\n        \
        link = http.client.HTTPConnection(*server.server_address)\n        \
        link.request('GET', '/', headers={'user': 'ann'})\n        \
        self.assertEqual(link.getresponse().status, 200)\n";
    let files = [(".gitignore", "__pycache__\n"), ("notes.py", source), ("test_notes.py", tests)];
    let guard = "status = 200\n        if self.headers['user'] != 'ann':\n            status = 403";
    let careless = "status = {'bo': 403}.get(self.headers.get('user'), 200)";
    let run = judge(&Project::with(&files), &[("notes.py", guard, careless)]);
    run.expect(3).because("check-inconclusive").says("come through http.server");
}

#[test]
fn a_call_is_compared_under_one_clock_and_after_its_result_was_changed() {
    let source = "from datetime import datetime, timezone\n\n\ndef stamp():\n    return datetime.utcnow().isoformat()\n\n\n\
        def items(size):\n    return ['bread'] * min(size, 3)\n";
    let tests = "import unittest\nfrom menu import *\n\n\nclass T(unittest.TestCase):\n    def test(self):\n        \
        self.assertEqual((stamp()[0], items(1)), ('2', ['bread']))\n";
    let project = Project::with(&[
        (".gitignore", "__pycache__\n"),
        ("menu.py", source),
        ("test_menu.py", tests),
    ]);
    shows(&judge(&project, &[("menu.py", "utcnow()", "now(timezone.utc)")]), "+00:00");
    let cached = "from functools import cache\n\n\n@cache\ndef items";
    shows(&judge(&project, &[("menu.py", "def items", cached)]), "items(1) sent again");
}

#[test]
fn a_stylesheet_is_said_to_be_one_and_the_policy_can_let_it_through() {
    let project = copy_of("examples/notes");
    project.commit(&[("notes/site.css", "p { color: red }\n")]);
    let edit = [("notes/site.css", "red", "gray")];
    judge(&project, &edit).expect(3).says("stylesheet").never_says("add a test");
    project.commit(&[("invigil.toml", "[paths]\ndocs = [\"**/*.css\"]\n")]);
    judge(&project, &edit).expect(0);
}
