//! Compiles `seccomp-profiles/` to BPF, so that a faulty profile fails the build and not a run.

#![allow(clippy::disallowed_methods, reason = "a build script sees no patch")]

use std::collections::HashMap;
use std::error::Error;
use std::fmt::Write as _;
use std::path::Path;
use std::{env, fs};

use seccompiler::{TargetArch, sock_filter};
use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const EPERM: u32 = 1;
const ENOSYS: u32 = 38;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=seccomp-profiles");
    let target = env::var("CARGO_CFG_TARGET_ARCH")?;
    // Every profile is compiled, so that any build checks them all.
    let mut sources = HashMap::new();
    for arch in ["x86_64", "aarch64"] {
        sources.insert(arch, compile(arch)?);
    }
    let source = sources
        .get(target.as_str())
        .ok_or_else(|| format!("there is no seccomp profile for {target}"))?;
    fs::write(Path::new(&env::var("OUT_DIR")?).join("seccomp.rs"), source)?;
    Ok(())
}

/// Rust source for a slice of filters. seccompiler gives a filter one action, so they are stacked.
fn compile(arch: &str) -> Result<String> {
    let profiles = [read("common")?, read(arch)?];
    let newest = profiles[0]["newest"].as_u64().ok_or("no `newest`")?;
    let filters = [
        filter(&profiles, "deny", EPERM, arch)?,
        filter(&profiles, "absent", ENOSYS, arch)?,
        ceiling(u32::try_from(newest)?),
    ];
    let mut source = String::from("&[");
    for filter in filters {
        source.push_str("&[");
        for instruction in filter {
            write!(source, "seccompiler::{instruction:?},")?;
        }
        source.push_str("],");
    }
    Ok(source + "]")
}

fn read(name: &str) -> Result<Value> {
    let text = fs::read_to_string(format!("seccomp-profiles/{name}.toml"))?;
    Ok(toml::from_str(&text)?)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn filter(profiles: &[Value], kind: &str, errno: u32, arch: &str) -> Result<Vec<sock_filter>> {
    let mut rules = Vec::new();
    let mut is_bare = HashMap::new();
    for rule in profiles.iter().flat_map(|profile| list(&profile[kind])) {
        let index = &rule["argument"];
        // The kernel reads these arguments as 32 bits, so the upper half must not matter.
        let test = |op, value| json!([{"index": index, "type": "dword", "op": op, "val": value}]);
        let equals = list(&rule["equals"]).iter().map(|v| test(json!("eq"), v));
        let has = list(&rule["has"]).iter();
        let tests: Vec<Value> =
            equals.chain(has.map(|bit| test(json!({"masked_eq": bit}), bit))).collect();
        for call in list(&rule["calls"]) {
            // seccompiler would drop the bare rule without a word.
            if is_bare.insert(call.to_string(), tests.is_empty()) == Some(!tests.is_empty()) {
                return Err(format!("{call} is listed both bare and with an argument").into());
            }
            if tests.is_empty() {
                rules.push(json!({"syscall": call}));
            }
            rules.extend(tests.iter().map(|t| json!({"syscall": call, "args": t})));
        }
    }
    let document = json!({kind: {
        "mismatch_action": "allow",
        "match_action": {"errno": errno},
        "filter": rules,
    }});
    let arch = TargetArch::try_from(arch)?;
    let mut compiled = seccompiler::compile_from_json(document.to_string().as_bytes(), arch)?;
    Ok(compiled.remove(kind).ok_or("no filter was compiled")?)
}

/// Answers ENOSYS to every call numbered above `newest`, which seccompiler cannot express.
fn ceiling(newest: u32) -> Vec<sock_filter> {
    const LOAD_WORD: u16 = 0x20;
    const JUMP_IF_ABOVE: u16 = 0x25;
    const RETURN: u16 = 0x06;
    const ERRNO: u32 = 0x0005_0000;
    const ALLOW: u32 = 0x7fff_0000;
    let op = |code, jf, k| sock_filter { code, jt: 0, jf, k };
    vec![
        op(LOAD_WORD, 0, 0),
        op(JUMP_IF_ABOVE, 1, newest),
        op(RETURN, 0, ERRNO | ENOSYS),
        op(RETURN, 0, ALLOW),
    ]
}
