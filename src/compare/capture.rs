//! Runs the tests with the targets watched, and reads the calls that they made.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use super::harness::{Harness, Instrumentation};
use super::protocol::{CAPTURED, Captured, LONGEST_LINE, MOST_CAPTURED, Outcome};
use super::session::install;
use super::value::Call;
use crate::confine::{Outlet, Request, Suites};
use crate::judge::TestRun;

const MOST_BYTES: usize = 64 << 20;

/// Each call that the tests made, in order, with all that came of it.
#[derive(Default)]
pub struct Calls(pub Vec<(Call, Vec<Outcome>)>);

pub fn run(
    suites: &Suites<'_>,
    request: Request<'_>,
    instruments: &[(&dyn Harness, Instrumentation)],
) -> Result<(TestRun, Calls)> {
    let outlet = Outlet::new(suites.workbench.scratch())?;
    let (mut view, mut kits) = (request.view.clone(), Vec::new());
    let (mut mounts, mut variables) = (request.mounts, request.variables);
    mounts.push(outlet.mount(CAPTURED));
    for (harness, instrumentation) in instruments {
        let (kit, mount);
        (view, kit, mount) = install(&suites.workbench, *harness, view, instrumentation)?;
        kits.push(kit);
        mounts.push(mount);
        variables.extend(instrumentation.variables.iter().cloned());
    }
    let run = |_: &_| suites.run(&Request { view: &view, mounts, variables, ..request });
    let (run, bytes) = outlet.collect_during(MOST_BYTES, run)?;
    Ok((run?, read(&bytes.unwrap_or_default())))
}

pub fn read(bytes: &[u8]) -> Calls {
    let mut parts: HashMap<&[u8], Vec<u8>> = HashMap::new();
    let (mut calls, mut places, mut counts) = (Calls::default(), HashMap::new(), BTreeMap::new());
    for line in bytes.split(|byte| *byte == b'\n') {
        let (writer, rest) =
            line.split_at(line.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let whole = match rest.split_first() {
            Some((b'+', part)) => {
                parts.entry(writer).or_default().extend(part);
                continue;
            }
            Some((b'=', part)) => [&parts.remove(writer).unwrap_or_default(), part].concat(),
            _ => line.into(),
        };
        #[allow(clippy::disallowed_methods, reason = "one bounded line of the protocol")]
        let parsed = (whole.len() <= LONGEST_LINE).then(|| serde_json::from_slice(&whole).ok());
        let Some(Captured { call, seen }) = parsed.flatten() else { continue };
        let count: &mut usize = counts.entry(call.function.clone()).or_default();
        if !places.contains_key(&call) && *count < 2 * MOST_CAPTURED {
            *count += 1;
            places.insert(call.clone(), calls.0.len());
            calls.0.push((call.clone(), Vec::new()));
        }
        if let Some((place, seen)) = places.get(&call).zip(seen) {
            let outcomes = &mut calls.0[*place].1;
            outcomes.extend(
                Some(seen.outcome).filter(|new| outcomes.len() < 8 && !outcomes.contains(new)),
            );
        }
    }
    calls
}
