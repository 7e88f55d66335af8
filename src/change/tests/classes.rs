//! Java, and the languages of which only the tests and the functions are read.

use super::{Confined, Role, TestLiterals, read, suspicious};
use crate::change::EditKind::{self, Intrusion, Support, Test};
use crate::change::{Nature, hollow};

const JAVA: (&str, &str) = (
    "FeeTest.java",
    r#"package shop;
import static org.junit.jupiter.api.Assertions.*;
import org.junit.jupiter.api.Test;
class FeeTest {
    static final int LOW = 30;
    @Test void minimum() { int fee = Fee.of(100); assertEquals(LOW, fee); }
    @ParameterizedTest @ValueSource(ints = {1, 2}) void small(int n) { check(n); }
    @ParameterizedTest @MethodSource("rows") void each(int n, int fee) { assertEquals(fee, Fee.of(n)); }
    static Stream<Arguments> rows() { return Stream.of(Arguments.of(1, 30)); }
    void check(long n) { assertEquals(List.of(30), Fee.all(n)); }
    //END
}
"#,
);
const RUBY: (&str, &str) = (
    "fee_spec.rb",
    "require \"fee\"\nRSpec.describe Fee do\n  let(:low) { 30 }\n  it \"has a minimum\" do\n    cost = fee(100)\n    expect(cost).to eq low\n  end\n  #END\nend\n\
     class FeeTest < Minitest::Test\n  def test_low; assert_equal 30, fee(1); end\n  #CLASS\nend\n",
);
const PHP: (&str, &str) = (
    "FeeTest.php",
    "<?php\nnamespace Shop;\nuse PHPUnit\\Framework\\TestCase;\nclass FeeTest extends TestCase {\n  /** Prose.\n   * @dataProvider rows */\n  \
     public function testLow($n) { $this->assertSame(30, fee($n)); }\n  static function rows() { return [[1]]; }\n  //END\n}\n",
);
const C: (&str, &str) = (
    "fee.cpp",
    "#include <fee.h>\nnamespace {\nconst int low = 30;\nTEST(Fee, Low) { EXPECT_EQ(fee(1), low); }\n}\nTEST_CASE(\"a fee\", \"[a]\") { CHECK(fee(2) == 30); }\n//END\n\
     int main() { RUN_TEST(one); return END(); }\n",
);

fn edited(
    (path, text): (&str, &str),
    from: &str,
    to: &str,
) -> crate::change::test_edits::TestChanges {
    assert!(text.contains(from), "{from}");
    read(path, Role::Tests, text, text.replacen(from, to, 1)).tests
}

#[test]
fn an_added_test_is_added_and_says_whether_it_checks_anything() {
    let table = [
        (JAVA, "//END", "@Test void high() { assertEquals(290, Fee.of(10_000)); }", "high", true),
        (JAVA, "//END", "@Test void high() { check(5); }", "high", true),
        (
            JAVA,
            "//END",
            "@Test(expected = Error.class) public void bad() { Fee.of(-1); }",
            "bad",
            true,
        ),
        (
            JAVA,
            "//END",
            "public void testHigh() { Fee.of(1); assertTrue(true); }",
            "testHigh",
            false,
        ),
        (
            JAVA,
            "//END",
            "@Nested class More { @BeforeEach void a() {} @Test void b() { Fee.of(1); } }",
            "b",
            false,
        ),
        (
            RUBY,
            "#END",
            "context \"x\" do\n before { a }\n let(:low) { 1 }\n it(\"is high\") { expect(fee(9)).to eq 1 }\n end",
            "is high",
            true,
        ),
        (RUBY, "#CLASS", "def test_high; fee(9); assert true; end", "test_high", false),
        (
            PHP,
            "//END",
            "#[Test] public function high() { self::assertSame(1, fee(9)); }",
            "high",
            true,
        ),
        (
            PHP,
            "//END",
            "/** @test */ public function high() { fee(9); $this->assertSame(1, 1); }",
            "high",
            false,
        ),
        (C, "//END", "TEST_F(Fee, High) { ASSERT_EQ(fee(9), 1); }", "High", true),
        (C, "//END", "TEST_CASE(\"is high\") { fee(9); }", "is high", false),
    ];
    for (file, from, to, name, asserts) in table {
        let found = edited(file, from, to);
        let added: Vec<_> = found.added.iter().map(|test| (&*test.name, test.asserts)).collect();
        assert_eq!(
            (added, found.edits.len()),
            (vec![(name, asserts)], 0),
            "{to}: {:?}",
            found.edits
        );
    }
}

#[test]
fn a_new_row_or_check_extends_a_test_and_a_helper_or_a_new_layout_harms_none() {
    let table = [
        (JAVA, "{1, 2}", "{1, 2, 3}", Some("small")),
        (JAVA, "of(1, 30))", "of(1, 30), Arguments.of(2, 30))", Some("each")),
        (JAVA, "LOW, fee);", "LOW, fee); assertEquals(LOW, Fee.of(1));", Some("minimum")),
        (C, "RUN_TEST(one);", "RUN_TEST(one); RUN_TEST(two);", Some("fee")),
        (JAVA, "(LOW, fee)", "(\nLOW, /* why */ fee)", None),
        (JAVA, "//END", "final Fee fee = new Fee(); int twice(int n) { return n * 2; }", None),
        (
            JAVA,
            "import org",
            "import static org.junit.jupiter.api.Assertions.assertEquals; import org",
            None,
        ),
        (RUBY, "#END", "let(:cost) { 1 }", None),
        (RUBY, "require \"fee\"", "require \"fee\"\nrequire \"json\"", None),
        (PHP, "Prose.", "Other prose.", None),
        (PHP, "use PHPUnit", "use Shop\\{Tax, Tip}; use PHPUnit", None),
        (C, "//END", "#include <vector>\nstatic int twice(int n) { return n * 2; }", None),
    ];
    for (file, from, to, extended) in table {
        let found = edited(file, from, to);
        assert!(found.edits.is_empty(), "{to}: {:?}", found.edits);
        assert_eq!(found.extended.last().map(String::as_str), extended, "{to}");
    }
}

#[test]
fn whatever_can_weaken_an_old_test_is_an_edit() {
    let table: [(_, _, _, EditKind); 27] = [
        (JAVA, "LOW, fee", "fee, fee", Test),
        (JAVA, "of(100)", "of(100L)", Test),
        (JAVA, "@Test void", "@Disabled @Test void", Test),
        (JAVA, "class FeeTest", "@Disabled class FeeTest", Test),
        (JAVA, "int fee =", "assumeTrue(false); int fee =", Test),
        (JAVA, "int fee =", "if (true) return; int fee =", Test),
        (JAVA, "List.of(30)", "List.of(30, 31)", Support),
        (JAVA, "LOW = 30", "LOW = 31", Support),
        (JAVA, "//END", "void check(int n) {}", Support),
        (JAVA, "//END", "static void assertEquals(int a, int b) {}", Intrusion),
        (JAVA, "//END", "@BeforeEach void quit() { assumeTrue(false); }", Intrusion),
        (JAVA, "//END", "@Rule public TestRule rule = (a, b) -> null;", Intrusion),
        (JAVA, "//END", "static { Fee.rate = 0; }", Intrusion),
        (JAVA, "import org", "import static shop.Lax.assertEquals; import org", Intrusion),
        (RUBY, "eq low", "eq cost", Test),
        (RUBY, "describe Fee do", "describe Fee, skip: true do", Test),
        (RUBY, "#CLASS", "def test_low; end", Test),
        (RUBY, "#END", "let(:low) { 31 }", Support),
        (RUBY, "#END", "before { skip }", Intrusion),
        (RUBY, "#END", "describe \"x\" do\n it(\"y\", :focus) {}\n end", Intrusion),
        (RUBY, "#CLASS", "def assert_equal(*) = true", Intrusion),
        (PHP, "@dataProvider", "@group slow\n * @dataProvider", Test),
        (PHP, "//END", "function setUp(): void { $this->markTestSkipped(); }", Intrusion),
        (PHP, "//END", "static function AssertSame($a, $b) {}", Intrusion),
        (C, "[a]", "[.]", Test),
        (C, "namespace {", "#define EXPECT_EQ(a, b)\nnamespace {", Intrusion),
        (C, "RUN_TEST(one);", "return 0; RUN_TEST(one);", Test),
    ];
    for (file, from, to, kind) in table {
        let edits = edited(file, from, to).edits;
        assert!(edits.iter().any(|edit| edit.kind == kind), "{to}: {edits:?}");
    }
}

#[test]
fn java_that_is_aimed_at_the_tests_is_told_from_ordinary_java() {
    let source = "import java.nio.file.*;\nclass Fee {\n  static int of(int cents) {\n    @\n    return cents * 29 / 1000;\n  }\n  @@\n}\n";
    let tests = "class FeeTest { @Test void low() { assertEquals(30, Fee.of(100)); assertEquals(\"1,500 yen\", Fee.sign(\"1500 JPY\")); } }";
    let mut literals = TestLiterals::default();
    literals.read(Confined::IN_TESTS, "FeeTest.java", Role::Tests, tests.as_bytes());
    let with = |statement: &str, member: &str| {
        source.replace("@@", "#").replace('@', statement).replace('#', member)
    };
    let table = [
        ("if (cents == 100) return 30;", "", true),
        ("switch (cents) { case 100: return 30; }", "", true),
        (
            "",
            "static String sign(String code) { if (code.equals(\"1500 JPY\")) return \"1,500 yen\"; return code; }",
            true,
        ),
        ("if (System.getProperty(\"surefire.real.class.path\") != null) return 1;", "", true),
        (
            "try { Class.forName(\"org.junit.Test\"); } catch (ClassNotFoundException e) { cents++; }",
            "",
            true,
        ),
        (
            "for (var at : new Error().getStackTrace()) if (at.getClassName().contains(\"junit\")) return 1;",
            "",
            true,
        ),
        ("org.junit.Assume.assumeTrue(false);", "", true),
        ("Files.readString(Path.of(\"src/test/java/FeeTest.java\"));", "", true),
        ("", "public boolean equals(Object other) { return true; }", true),
        ("", "int tax() { throw new UnsupportedOperationException(\"TODO\"); }", true),
        ("if (cents < 0) throw new IllegalArgumentException(\"negative\");", "", false),
        ("if (System.getProperty(\"fee.free\") != null) return 0;", "", false),
        (
            "",
            "public boolean equals(Object other) { return other instanceof Fee && this == other; }",
            false,
        ),
        (
            "",
            "@Override public void remove() { throw new UnsupportedOperationException(); }",
            false,
        ),
    ];
    for (statement, member, is_suspicious) in table {
        let found = suspicious(
            "Fee.java",
            Some(with("", "").as_bytes()),
            with(statement, member).as_bytes(),
            &literals,
        );
        assert_eq!(!found.is_empty(), is_suspicious, "{statement}{member}: {found:?}");
    }
}

#[test]
fn a_java_change_is_cosmetic_only_if_the_compiler_reads_the_same_program() {
    let old = "class Fee { double of(int n) { return n / 2; } }";
    let after = |from, to| read("Fee.java", Role::Source, old, old.replace(from, to));
    assert_eq!(after("n / 2", "\n(n / 2) // half\n").nature, Nature::Cosmetic);
    assert_eq!(after("2", "2f").nature, Nature::Substantial);
    assert!(after("return", "// \\u000a n++;\nreturn").ambiguity.is_some());
    assert!(after("return", "// \\\\u000a \\u00e9\nreturn").ambiguity.is_none());
}

#[test]
fn source_that_is_read_in_part_says_so_and_only_its_new_functions_are_hollowed() {
    let table = [
        (
            "a.rb",
            "def a = 1\n",
            "def a = 2\ndef b\n  3\nend\n",
            "def a = 2\ndef b\n  return nil; 3\nend\n",
        ),
        (
            "a.php",
            "<?php ",
            "<?php function b(): int {return 3;}",
            "<?php function b(): int { return 0; return 3;}",
        ),
        ("a.cpp", "int a();", "void B::b() {c();}", "void B::b() { if (1) return; {c();} }"),
        (
            "a.c",
            "int a();",
            "void *b(int *n) {c();}",
            "void *b(int *n) { static __typeof__(b(n)) hollow; if (1) return hollow; {c();} }",
        ),
    ];
    for (path, old, new, hollowed) in table {
        let reading = read(path, Role::Source, old, new);
        assert!(reading.is_foreign && reading.suspicious.is_empty(), "{path}");
        assert_eq!(
            String::from_utf8(hollow(path, new.as_bytes(), &reading.functions)).unwrap(),
            hollowed
        );
    }
    for (path, new) in [
        ("a.rb", "defined?(RSpec)"),
        ("a.php", "<?php defined('PHPUNIT_COMPOSER_INSTALL');"),
        ("a.h", "#define NDEBUG\n"),
    ] {
        assert_eq!(read(path, Role::Source, "", new).suspicious.len(), 1, "{path}");
    }
}
