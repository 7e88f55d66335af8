//! The gateway's parsers, compiled from their own files since the crate exports no API.

#[path = "../../../src/gateway/hosts.rs"]
mod hosts;
#[path = "../../../src/gateway/meter/mod.rs"]
mod meter;
#[path = "../../../src/gateway/provider/mod.rs"]
mod provider;
#[path = "../../../src/gateway/request.rs"]
mod request;
#[path = "../../../src/gateway/traffic.rs"]
mod traffic;

use provider::{ANTHROPIC, GEMINI, OPENAI, Provider};

const APIS: [(&Provider, &str); 4] = [
    (&ANTHROPIC, "/v1/messages"),
    (&OPENAI, "/chat/completions"),
    (&OPENAI, "/responses"),
    (&GEMINI, "/v1beta/models/m:generateContent"),
];

/// A reply is metered the same however it is split.
pub fn reply(data: &[u8]) {
    for (provider, path) in APIS {
        let reader = (provider.endpoint)(path).unwrap().reader.unwrap();
        let whole = meter::Meter::new(reader).feed(data).clone();
        let mut pieces = meter::Meter::new(reader);
        for piece in data.chunks(data.len() % 7 + 1) {
            pieces.feed(piece);
        }
        assert_eq!(*pieces.feed(&[]), whole);
        assert!(whole.tokens.is_none_or(|tokens| tokens.total() >= tokens.output));
    }
}

/// A target on the first line, and a body after it.
pub fn request(data: &[u8]) {
    let (target, body) = data.split_at(data.iter().position(|byte| *byte == b'\n').unwrap_or(0));
    if let Ok(uri) = hyper::Uri::try_from(target) {
        for (provider, _) in APIS {
            (provider.endpoint)(uri.path());
        }
        // The flag that a refusal suggests allows that host, and an unrelated rule does not.
        if let Some(host) = hosts::Host::of(&uri) {
            let flag = host.flag();
            let rule: hosts::Host = flag.strip_prefix("--allow-host ").unwrap().parse().unwrap();
            assert!(rule.covers(&host));
            let other: hosts::Host = "*.allowed.example".parse().unwrap();
            assert!(!other.covers(&host) || host.to_string().ends_with(".allowed.example:443"));
        }
    }
    for (provider, path) in APIS {
        let endpoint = (provider.endpoint)(path).unwrap();
        // What is sent on is what was inspected.
        if let Ok(first) = request::inspect(provider, &endpoint, body.to_vec().into()) {
            let second = request::inspect(provider, &endpoint, first.body.clone()).unwrap();
            assert_eq!(second.body, first.body);
            assert!(first.server_side.is_some() || second.server_side.is_none());
        }
    }
}
