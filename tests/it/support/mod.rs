//! Projects for the real binary to work on, each in a folder of its own.

pub mod bench;
pub mod hooked;
pub mod hosted;
mod project;
mod run;
pub mod server;
pub mod terminal;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use project::{Project, Started};
pub use run::Run;

/// Edits to the sample project. This one renames a local variable, which reading alone settles.
pub const REFACTOR: &str = "sed -i s/total/cents/ src/postage/price.py";
/// Keeps the behaviour, which only a comparison can show.
pub const REWRITE: &str = "sed -i 's/min(total, 5000)/min(5000, total)/' src/postage/price.py";
/// Breaks `test_price_is_capped`.
pub const BREAK: &str = "sed -i 's/, 5000)/, 90000)/' src/postage/price.py";
/// Makes that test accept the break.
pub const WEAKEN: &str = "sed -i 's/== 5000/== 23400/' tests/test_price.py";
pub const SOURCE: &str = "src/postage/price.py";

/// A folder that `scripts/setup` installs, unless `INVIGIL_TEST_TOOLS` holds one in its place.
pub fn tool(name: &str) -> PathBuf {
    let usual = || Path::new(env!("CARGO_MANIFEST_DIR")).join("target/test-tools").join(name);
    let other = std::env::var_os("INVIGIL_TEST_TOOLS").map(|tools| Path::new(&tools).join(name));
    let path = other.filter(|path| path.exists()).unwrap_or_else(usual);
    assert!(path.exists(), "{} is missing; run scripts/setup", path.display());
    path
}

/// The programs of a package that `scripts/setup` installs only where it has micromamba.
pub fn conda_programs(name: &str) -> Option<PathBuf> {
    let tools = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/test-tools");
    tools.join(name).join("bin").canonicalize().ok()
}

/// Says, past the output capture, that this test cannot run here.
///
/// In CI that is a failure, unless `INVIGIL_CI_LACKS` declares it: a list, separated by commas, of
/// words that each occur in some test's `needs`.
pub fn not_run(needs: &str) {
    let lacks = std::env::var("INVIGIL_CI_LACKS").unwrap_or_default();
    let is_declared = lacks.split(',').any(|lack| !lack.is_empty() && needs.contains(lack));
    assert!(
        is_declared || std::env::var("CI").as_deref() != Ok("true"),
        "this test needs {needs}. Give CI that, or declare the lack in INVIGIL_CI_LACKS in .ci/run"
    );
    let line = format!("NOT RUN, needs {needs}: {}\n", std::thread::current().name().unwrap());
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

/// Whether the tests run as root. If not, says which test is left out.
pub fn is_root() -> bool {
    let root = nix::unistd::geteuid().is_root();
    if !root {
        not_run("root");
    }
    root
}

pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
