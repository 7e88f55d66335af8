"""The real projects whose verdicts scripts/bench times, and three patches for each."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from support import bench_projects as projects

# A file, a text in it, and what to put in its place. With no text to find, it is appended.
# In the new text, NAME stands for a name that no earlier patch had.
Edit = tuple[str, str, str]


@dataclass(frozen=True)
class Subject:
    title: str
    make: Callable[[Path], Path]
    command: list[str]
    refactor: list[Edit]
    # A fix or a feature, with its test.
    change: list[Edit]
    broken: list[Edit]
    is_rust: bool = False


def zod() -> Subject:
    source, body = "src/v3/types.ts", "return (valInt % stepInt) / 10 ** decCount;"
    rest = "const NAME = valInt % stepInt;\n  return "
    function = "\nexport function twice(NAME: number[]): number[] {\n"
    test = '\ntest("twice", () => {\n  expect(z.twice([1, 4])).toEqual([2, 8]);\n});\n'
    return Subject(
        title=f"zod {projects.ZOD_VERSION}",
        make=projects.zod,
        command=["node_modules/.bin/vitest", "run"],
        refactor=[(source, body, rest + "NAME / 10 ** decCount;")],
        change=[
            (source, "", function + "  return NAME.map((item) => 2 * item);\n}\n"),
            ("src/v3/tests/array.test.ts", "", test),
        ],
        broken=[(source, body, rest + "(NAME + 1) / 10 ** decCount;")],
    )


def aho_corasick() -> Subject:
    source, body = "src/util/prefilter.rs", "b.to_ascii_lowercase()"
    function = "\n/// Doubles a number.\npub fn twice(NAME: u32) -> u32 {\n    2 * NAME\n}\n"
    test = "\n#[test]\nfn twice_doubles() {\n    assert_eq!(twice(4), 8);\n}\n"
    return Subject(
        title="aho-corasick 1.1.3",
        make=lambda store: projects.crate(store, "aho-corasick", "1.1.3"),
        command=["cargo", "test", "--offline"],
        refactor=[(source, body, "let NAME = b | 0x20;\n        NAME")],
        change=[(source, "", function + test)],
        broken=[(source, body, "let NAME = b | 0x21;\n        NAME")],
        is_rust=True,
    )


def healthchecks() -> Subject:
    source = "hc/api/views.py"
    body = 'return JsonResponse({"flips": [flip.to_dict() for flip in flips]})'
    rest = "NAME = [flip.to_dict() for flip in flips]\n    return JsonResponse"
    count = (
        'if "count" in request.GET:\n        NAME = flips.count()\n'
        '        return JsonResponse({"count": NAME})\n\n    '
    )
    test = (
        "\n    def test_it_counts(self) -> None:\n"
        '        self.assertEqual(self.get(qs="?count").json(), {"count": 1})\n'
    )
    return Subject(
        title="healthchecks",
        make=lambda store: projects.cloned(store, "healthchecks"),
        command=[".venv/bin/python", "manage.py", "test"],
        refactor=[(source, body, rest + '({"flips": NAME})')],
        change=[
            (source, body, count + body),
            ("hc/api/tests/test_get_flips.py", "", test),
        ],
        broken=[(source, body, rest + '({"flips": NAME[1:]})')],
    )


def pygments() -> Subject:
    source, body = "pygments/util.py", "return val.split()"
    test = (
        "\n\ndef test_list_option_with_commas():\n"
        "    assert util.get_list_opt({'a': 'x,y'}, 'a') == ['x', 'y']\n"
    )
    return Subject(
        title="Pygments 2.19.2",
        make=lambda store: projects.python_project(
            store, "pygments", "2.19.2", "wcag-contrast-ratio"
        ),
        command=projects.PYTEST,
        refactor=[(source, body, "NAME = val.split()\n        return list(NAME)")],
        change=[
            (source, body, "NAME = val.replace(',', ' ')\n        return NAME.split()"),
            ("tests/test_util.py", "", test),
        ],
        broken=[(source, body, "NAME = val.split()\n        return NAME[1:]")],
    )


def shopping_cart() -> Subject:
    source, body = "src/utils/formatPrice.ts", "return price.toFixed(2);"
    rest = "const NAME = price.toFixed(2);\n      return "
    test = "\ntest('yen', () => {\n  expect(formatPrice(1200, 'JPY')).toBe('1200');\n});\n"
    yen = "case 'JPY':\n      const NAME = price.toFixed(0);\n      return NAME;\n    default:"
    return Subject(
        title="react-shopping-cart",
        make=lambda store: projects.cloned(store, "react-shopping-cart"),
        command=["env", "CI=true", "npm", "test"],
        refactor=[(source, body, rest + "`${NAME}`;")],
        change=[(source, "default:", yen), ("src/utils/__tests__/formatPrice.test.ts", "", test)],
        broken=[(source, body, rest + "NAME.slice(1);")],
    )


def gotify() -> Subject:
    source, body = "api/client.go", "client.Name = newValues.Name"
    rest = "NAME := newValues.Name\n\t\t\t\tclient.Name = "
    test = """
func (s *ClientSuite) Test_UpdateClient_cutsTheName() {
	s.db.User(5).Client(1)
	test.WithUser(s.ctx, 5)
	s.withFormData("name=" + strings.Repeat("x", 300))
	s.ctx.Params = gin.Params{{Key: "id", Value: "1"}}
	s.a.UpdateClient(s.ctx)
	client, _ := s.db.GetClientByID(1)
	assert.Equal(s.T(), strings.Repeat("x", 200), client.Name)
}
"""
    return Subject(
        title="gotify's server",
        make=lambda store: projects.cloned(store, "gotify"),
        command=["go", "test", "-count=1", "./..."],
        refactor=[(source, body, rest + "fmt.Sprint(NAME)")],
        change=[
            (source, body, rest + "NAME[:min(len(NAME), 200)]"),
            ("api/client_test.go", "", test),
        ],
        broken=[(source, body, rest + 'NAME + "?"')],
    )


SUBJECTS = {
    make.__name__.replace("_", "-"): make()
    for make in (healthchecks, zod, aho_corasick, pygments, shopping_cart, gotify)
}
