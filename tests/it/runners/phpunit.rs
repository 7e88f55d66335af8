use super::conformance::phpunit_sample;
use super::sample::REFACTOR;

#[test]
fn no_option_that_version_14_lacks_is_needed_and_the_cache_is_no_side_effect() {
    let sample = phpunit_sample();
    let settings = r#"<phpunit cacheResultFile="results.json"><testsuites><testsuite name="all">
        <directory>tests</directory></testsuite></testsuites></phpunit>"#;
    // Debian's PHPUnit is older, so a wrapper refuses the option as version 14 does.
    let wrapper = "#!/bin/sh\ncase $* in *cache-result*) echo Unknown option; exit 2; esac\nexec phpunit \"$@\"\n";
    sample.write("bin/phpunit", wrapper);
    sample.sh("chmod +x bin/phpunit");
    sample.commit(&[
        ("phpunit.xml", settings),
        ("invigil.toml", "[[suite]]\ncommand = ['bin/phpunit']\n"),
    ]);
    sample.judge("refactor", REFACTOR).expect(0).says("2 passed");
}
