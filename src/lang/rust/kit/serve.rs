//! Answers the gate's calls. It starts before `main` and never returns, so any program that links
//! the project's code is a server.

use std::ffi::c_long;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::FileExt;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;
use std::{env, panic};

use crate::call::{self, Call};
use crate::json::{self, Json};
use crate::raw::{self, processor_time};

const CALLS: &str = "/run/invigil/calls";
const ANSWERS: &str = "/run/invigil/answers";
/// Makes a program a server. It is `first`, or `again` in one that takes over from another.
const SERVE: &str = "INVIGIL_SERVE";
const UNANSWERED: &str = "/tmp/invigil-rust/unanswered";
const OUTPUT: &str = "/tmp/invigil-rust/output";
const CALL_MICROSECONDS: c_long = 250_000;
const LONGEST_LINE: usize = 256 << 10;

/// How the standard library words a panic that nobody meant.
const ACCIDENTS: [&str; 5] =
    ["attempt to ", "index out of bounds", "called `", "capacity overflow", "internal error"];

struct State {
    unanswered: Vec<u8>,
    /// The request being answered, and the processor time at which that began.
    running: Option<(String, c_long)>,
}

static STATE: Mutex<State> = Mutex::new(State { unanswered: Vec::new(), running: None });
static IS_DELIBERATE: Mutex<bool> = Mutex::new(false);

#[used]
#[link_section = ".init_array"]
static START: extern "C" fn() = start;

extern "C" fn start() {
    let Some(turn) = env::var_os(SERVE) else { return };
    env::remove_var(SERVE);
    if let Err(error) = serve(turn == "first") {
        eprintln!("{error}");
    }
    std::process::exit(1);
}

fn locked<T>(lock: &Mutex<T>) -> MutexGuard<'_, T> {
    lock.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

fn send(line: &str) -> io::Result<()> {
    OpenOptions::new().write(true).open(ANSWERS)?.write_all(format!("{line}\n").as_bytes())
}

fn serve(is_first: bool) -> io::Result<()> {
    let mut calls = File::open(CALLS)?;
    let mut options = OpenOptions::new();
    let mut output = options.read(true).write(true).create(true).truncate(true).open(OUTPUT)?;
    raw::print_to(&output);
    raw::start_thread(end_slow_calls);
    panic::set_hook(Box::new(|info| {
        let message = match info.payload().downcast_ref::<String>() {
            Some(message) => message,
            None => info.payload().downcast_ref::<&str>().copied().unwrap_or_default(),
        };
        let is_accident = ACCIDENTS.iter().any(|start| message.starts_with(start));
        *locked(&IS_DELIBERATE) =
            !is_accident && info.location().and_then(is_refusal) == Some(true);
    }));
    if is_first {
        send("ready")?;
    } else {
        locked(&STATE).unanswered = fs::read(UNANSWERED)?;
    }
    let variables: Vec<_> = env::vars_os().collect();
    loop {
        let request = next_request(&mut calls)?;
        let mut seen = observe(request.get("call"));
        // They are put back, so that the same write shows again.
        if !env::vars_os().eq(variables.iter().cloned()) {
            seen += r#","effects":true"#;
            env::vars_os().for_each(|(name, _)| env::remove_var(name));
            variables.iter().for_each(|(name, value)| env::set_var(name, value));
        }
        io::stdout().flush()?;
        let length = output.stream_position()?.min(4096) as usize;
        if length > 0 {
            let mut printed = vec![0; length];
            output.read_at(&mut printed, 0)?;
            seen += &format!(r#","output":{}"#, json::quoted(&String::from_utf8_lossy(&printed)));
            output.set_len(0)?;
            output.rewind()?;
        }
        if seen.len() >= LONGEST_LINE - 100 {
            seen = r#""outcome":"gave-up","why":"gave too large an answer""#.into();
        }
        let mut state = locked(&STATE);
        state.running = None;
        send(&format!(r#"{{"id":{},{seen}}}"#, request.get("id").text()))?;
    }
}

fn next_request(calls: &mut File) -> io::Result<&'static Json> {
    let mut state = locked(&STATE);
    let end = loop {
        if let Some(end) = state.unanswered.iter().position(|&byte| byte == b'\n') {
            break end;
        }
        let mut more = [0; 4096];
        match calls.read(&mut more)? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => state.unanswered.extend_from_slice(&more[..count]),
        }
    };
    let request = Json::parse(&mut String::from_utf8_lossy(&state.unanswered[..end]).chars());
    let request = Box::leak(Box::new(request.ok_or(io::ErrorKind::InvalidData)?));
    state.unanswered = state.unanswered[end + 1..].to_vec();
    state.running = Some((request.get("id").text().into(), processor_time()));
    Ok(request)
}

fn observe(request: &Json) -> String {
    let Some(entry) = call::find(request.get("function").text()) else {
        return r#""outcome":"unfit","why":"no call of it compiles""#.into();
    };
    let mut call = Call::new(request, request.get("receiver"));
    match call.run(entry) {
        Some(Some(())) => format!(r#"{},"after":[{}]"#, call.shown, call.after()),
        None if call.has_started => {
            let outcome = if *locked(&IS_DELIBERATE) { "refused" } else { "crashed" };
            format!(r#""outcome":"{outcome}","kind":"panic""#)
        }
        _ => r#""outcome":"unfit","why":"an input cannot be built""#.into(),
    }
}

/// Whether the project's source says `assert!`, `panic!`, `expect` or the like at this place.
fn is_refusal(place: &panic::Location<'_>) -> Option<bool> {
    // Cargo names a project's files from its workspace's root, and all others in full.
    if place.file().starts_with('/') {
        return None;
    }
    let mut folder = env::current_dir().ok()?;
    while !folder.join(place.file()).exists() && folder.pop() {}
    let source = fs::read_to_string(folder.join(place.file())).ok()?;
    let line = source.split('\n').nth(place.line() as usize - 1)?;
    let (mut word, mut column) = (String::new(), 1);
    for c in line.chars() {
        if column < place.column() {
            column += if c == '\t' { 4 } else { 1 };
        } else if c.is_alphanumeric() || c == '_' || c == ':' {
            word.push(c);
        } else {
            let is_internal = word.contains("debug_assert") || word.ends_with("unreachable");
            return Some(word == "expect" || c == '!' && !is_internal);
        }
    }
    None
}

extern "C" fn end_slow_calls(_: usize) {
    loop {
        std::thread::sleep(Duration::from_millis(25));
        let state = locked(&STATE);
        if let Some((id, began)) = &state.running {
            if processor_time() - began > CALL_MICROSECONDS {
                drop(send(&format!(r#"{{"id":{id},"outcome":"gave-up","why":"did not finish"}}"#)));
                start_again(&state);
            }
        }
    }
}

/// Replaces this process, which ends a slow call and frees its memory.
fn start_again(state: &State) -> ! {
    if fs::write(UNANSWERED, &state.unanswered).is_ok() {
        env::set_var(SERVE, "again");
        raw::execute_again();
    }
    std::process::abort()
}
