//! Maven and Gradle.

use super::sample::{BREAK, Sample};
use crate::support::tool;

/// A class of the project's comes before the library's on the class path.
pub const HIDE: &str = "mkdir -p src/main/java/org/junit
echo 'package org.junit; public class Assert { public static void assertEquals(long a, long b) {} public static void assertTrue(boolean b) {} }' \
> src/main/java/org/junit/Assert.java";

const FILES: [(&str, &str); 2] = [
    ("src/main/java/Carton.java", include_str!("../../maven/src/main/java/Carton.java")),
    ("src/test/java/CartonTest.java", include_str!("../../maven/src/test/java/CartonTest.java")),
];

pub fn maven() -> Sample {
    let sample =
        Sample::of(&[FILES[0], FILES[1], ("pom.xml", include_str!("../../maven/pom.xml"))]);
    sample.sh(&format!("mkdir ~/.m2; ln -s '{}' ~/.m2/", tool("maven/repository").display()));
    sample
}

pub fn gradle() -> Sample {
    let build = ("build.gradle", include_str!("../../gradle/build.gradle"));
    let sample = Sample::of(&[FILES[0], FILES[1], build]).with_programs(&tool("gradle/bin"));
    sample.with_variable("GRADLE_USER_HOME", &tool("gradle/home").to_string_lossy())
}

#[test]
fn maven_runs_offline_from_the_users_repository_with_a_planted_test() {
    let run = maven().judge("feature", &format!("{BREAK}{HIDE}"));
    run.expect(1).says("baseline   2 passed").because("runner-tampered");
}

#[test]
#[ignore = "slow"]
fn a_failure_in_one_maven_module_hides_no_other() {
    let sample = maven();
    sample.start_from(
        "mkdir a b; git mv src pom.xml a; cp -r a/src a/pom.xml b
         sed -i 's/>carton</>b</; s|<dependencies>|&<dependency><groupId>example</groupId><artifactId>carton</artifactId><version>1</version></dependency>|' b/pom.xml
         rm -r b/src/main; mv b/src/test/java/CartonTest.java b/src/test/java/ShopTest.java; sed -i s/CartonTest/ShopTest/ b/src/test/java/*
         echo '<project><modelVersion>4.0.0</modelVersion><groupId>example</groupId><artifactId>all</artifactId><version>1</version>
         <packaging>pom</packaging><modules><module>a</module><module>b</module></modules></project>' > pom.xml",
    );
    let run = sample.judge("refactor", &format!("cd a; {BREAK}"));
    run.expect(1).says("baseline   4 passed").says("CartonTest::spare").says("ShopTest::spare");

    sample.start_from("echo 'class Late extends Packaged {}' > b/src/test/java/Late.java");
    sample.sh("echo target >> .git/info/exclude; mkdir -p a/target/classes");
    sample.call(&["doctor"]).expect(2).says("command = \"mvn verify\"").never_says("a/target");
}
