#![no_main]
#![allow(dead_code, unused_imports)]

mod gateway;
#[path = "../../../src/text/mod.rs"]
mod text;

libfuzzer_sys::fuzz_target!(|data: &[u8]| gateway::request(data));
