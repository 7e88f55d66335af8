//! What passes between an agent and its provider, and what does not.

use std::io::Write;

use serde_json::json;

use crate::support::hosted::{ASK, EDIT, Hosted, KEY, message};
use crate::support::server::{Peer, Received, STREAM_HEAD, Server, chunk, hang_up, reply};

#[test]
fn every_api_is_forwarded_with_the_key_and_metered() {
    let details = json!({"cached_tokens": 30});
    let apis = [
        (
            "anthropic",
            "",
            "$ANTHROPIC_BASE_URL/v1/messages?beta=true",
            "POST /team/v1/messages?beta=true",
            "x-api-key",
            json!({"usage": {"input_tokens": 100, "cache_read_input_tokens": 30, "output_tokens": 20}}),
        ),
        (
            "openai",
            "/v1",
            "$OPENAI_BASE_URL/chat/completions",
            "POST /team/v1/chat/completions",
            "authorization",
            json!({"usage": {"prompt_tokens": 130, "prompt_tokens_details": details, "completion_tokens": 20}}),
        ),
        (
            "openai",
            "/v1/",
            "$OPENAI_BASE_URL/responses",
            "POST /team/v1/responses",
            "authorization",
            json!({"usage": {"input_tokens": 130, "input_tokens_details": details, "output_tokens": 20}}),
        ),
        (
            "gemini",
            "",
            "$GOOGLE_GEMINI_BASE_URL/v1beta/models/m:generateContent?key=$GEMINI_API_KEY",
            "POST /team/v1beta/models/m:generateContent",
            "x-goog-api-key",
            json!({"usageMetadata": {"promptTokenCount": 130, "cachedContentTokenCount": 30,
                "candidatesTokenCount": 15, "thoughtsTokenCount": 5}}),
        ),
    ];
    for (provider, suffix, url, line, key_header, answer) in apis {
        let server = Server::replying(vec![reply(200, "", answer.to_string())]);
        let hosted = Hosted::at(provider, format!("{}/team{suffix}", server.url()));
        let run = hosted.run(&[], &format!(r#"curl -sS -d '{{"model":"m"}}' "{url}"; {EDIT}"#));
        run.expect(0);
        assert_eq!(run.stdout, answer.to_string());
        let usage = json!({"requests": 1, "unmetered": 0, "input": 100, "cache_read": 30, "cache_write": 0, "output": 20});
        assert_eq!(run.report["usage"], usage);
        assert_eq!(run.report["gateway"]["models"], json!(["m"]));
        let [request] = &server.received()[..] else { panic!("not one request") };
        assert_eq!(request.line(), line);
        assert!(request.header(key_header).unwrap().ends_with(KEY));
    }
}

#[test]
fn the_report_and_events_hold_each_request() {
    let server = Server::replying(vec![message(10, 1), message(20, 2)]);
    let run = Hosted::anthropic(&server).run(&[], &format!("{ASK}; {ASK}; {EDIT}"));
    run.expect(0);
    assert_eq!(run.report["gateway"]["url"], server.url());
    assert_eq!(run.report["gateway"]["settings"], json!([{"max_tokens": 64}]));
    let attempt = &run.report["attempts"][0];
    assert_eq!(attempt["usage"], run.report["usage"]);
    assert_eq!(attempt["requests"][1]["input"], 20);
    assert_eq!(attempt["requests"][1]["model"], "model-of-the-reply");
    let requests = run.events.iter().filter(|event| event["event"] == "request");
    assert_eq!(requests.map(|event| &event["input"]).collect::<Vec<_>>(), [10, 20]);
    run.says("33 tokens in 2 requests");
}

#[test]
fn the_key_reaches_neither_the_sandbox_nor_a_record() {
    let echo = |turn, request: &Received, peer: &mut dyn Peer| {
        let key = request.header("x-api-key").unwrap();
        peer.write_all(&reply(
            [200, 401][turn],
            &format!("x-echo: {key}\r\n"),
            format!("bad key {key}"),
        ))
    };
    let server = Server::start(echo);
    let hosted = Hosted::anthropic(&server);
    let script = format!("env; cat /proc/*/environ /proc/*/cmdline; {ASK} -i; {ASK} -i");
    let run = hosted.run(&["--env", "ANTHROPIC_API_KEY"], &script);
    assert_eq!(run.stdout.matches("bad key ****").count(), 2, "{}", run.stdout);
    assert!(!format!("{}{}", run.stdout, run.stderr).contains(KEY));
    assert!(hosted.has_written("ANTHROPIC_API_KEY="));
    assert!(!hosted.has_written(KEY));

    let without_gateway = hosted.project.exec(&["--env", "ANTHROPIC_API_KEY"], "env");
    assert!(without_gateway.stdout.contains(KEY));
}

#[test]
fn a_subscription_token_is_held_like_a_key() {
    let server = Server::replying(vec![message(1, 1)]);
    let hosted =
        Hosted::anthropic(&server).set("ANTHROPIC_API_KEY", "").set("CLAUDE_CODE_OAUTH_TOKEN", KEY);
    let run = hosted
        .exec(&[], &format!(r#"echo "token $CLAUDE_CODE_OAUTH_TOKEN"; {ASK} -H 'x-api-key: own'"#));
    assert!(run.stdout.starts_with("token invigil-"), "{}", run.stdout);
    let request = &server.received()[0];
    assert_eq!(request.header("authorization"), Some(&*format!("Bearer {KEY}")));
    assert_eq!(request.header("x-api-key"), None);
}

#[test]
fn only_inference_endpoints_and_known_headers_pass() {
    let server = Server::replying(vec![message(1, 1)]);
    let script = format!(
        r#"for path in v1/files v1/messages/batches v1/messages/../files v1/messages/count_tokens; do
               curl -so /dev/null -w '%{{http_code}} ' --path-as-is -d '{{}}' $ANTHROPIC_BASE_URL/$path
           done
           {ASK} -o /dev/null -w '%{{http_code}} ' -X DELETE
           curl -so /dev/null -w '%{{http_code}}' -H 'upgrade: websocket' $ANTHROPIC_BASE_URL/v1/messages
           {ASK} -o /dev/null -H 'anthropic-beta: b' -H 'x-forward-to: elsewhere'; {EDIT}"#
    );
    let run = Hosted::anthropic(&server).run(&[], &script);
    assert_eq!(run.stdout, "403 403 403 200 403 426");
    let [count, ask] = &server.received()[..] else { panic!("not two requests") };
    assert_eq!(count.line(), "POST /v1/messages/count_tokens");
    assert_eq!((ask.header("anthropic-beta"), ask.header("x-forward-to")), (Some("b"), None));
    assert_eq!(run.report["usage"]["requests"], 1);
    assert_eq!(run.report["refused"].as_array().unwrap().len(), 4);
}

#[test]
fn server_side_tools_need_a_flag_even_in_a_compressed_request() {
    let server = Server::replying(vec![message(1, 1)]);
    let body = r#"{"tools":[{"type":"web_search_20250305"}]}"#;
    // A zstd frame may hold its content as it is.
    let zstd = format!(
        r"printf '\050\265\057\375\040\{:03o}\{:03o}\001\000%s'",
        body.len(),
        (body.len() * 8 + 1) % 256
    );
    let script = format!(
        r#"send() {{ curl -so /dev/null -w '%{{http_code}} ' -H "content-encoding: $1" --data-binary @- $ANTHROPIC_BASE_URL/v1/messages; }}
           printf '{body}' | send identity; printf '{body}' | gzip | send gzip; {zstd} '{body}' | send zstd; {EDIT}"#
    );
    let refused = Hosted::anthropic(&server).run(&[], &script);
    assert_eq!(refused.stdout, "403 403 403 ");
    assert_eq!(refused.report["refused"][0]["allow_with"], "--allow-server-tools");
    assert!(server.received().is_empty());

    let allowed = Hosted::anthropic(&server).run(&["--allow-server-tools"], &script);
    assert_eq!(allowed.stdout, "200 200 200 ");
    assert!(server.received().iter().all(|request| request.body == body));
}

#[test]
fn a_request_that_is_too_large_or_not_json_is_answered_and_not_sent() {
    let server = Server::replying(vec![message(1, 1)]);
    let script = r#"send() { curl -s -H "content-encoding: $1" --data-binary @- $ANTHROPIC_BASE_URL/v1/messages; }
        echo '{' | send identity; head -c 40000000 /dev/zero | gzip -1 | send gzip; echo '{}' | send br"#;
    let run = Hosted::anthropic(&server).exec(&[], script);
    for cause in ["not valid JSON", "over 32 MiB", "not gzip, deflate or zstd"] {
        assert!(run.stdout.contains(cause), "{}", run.stdout);
    }
    assert!(server.received().is_empty());
}

#[test]
fn a_reply_streams_as_it_arrives() {
    // The first reply ends only after the agent has shown, by a second request, that it saw it begin.
    let seen = std::sync::Barrier::new(2);
    let server = Server::start(move |turn, _: &Received, peer: &mut dyn Peer| {
        if turn == 0 {
            peer.write_all(&[STREAM_HEAD, &chunk("begun\n")].concat())?;
        }
        seen.wait();
        peer.write_all(&if turn == 0 {
            [chunk("ended\n"), chunk("")].concat()
        } else {
            reply(200, "", "")
        })
    });
    let script = format!("{ASK} -N -m 30 | {{ read line; echo $line; {ASK}; cat; }}");
    assert_eq!(Hosted::anthropic(&server).exec(&[], &script).stdout, "begun\nended\n");
}

#[test]
fn a_compressed_stream_is_metered_a_byte_at_a_time() {
    let events = "data: {\"type\":\"message_start\",\"message\":{\"usage\":{\"input_tokens\":7}}}\n\n\
                  data: {\"type\":\"message_delta\",\"usage\":{\"output_tokens\":5}}\n\n";
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
    gzip.write_all(events.as_bytes()).unwrap();
    let mut answer =
        b"HTTP/1.1 200 OK\r\ncontent-encoding: gzip\r\ntransfer-encoding: chunked\r\n\r\n".to_vec();
    answer
        .extend(gzip.finish().unwrap().into_iter().flat_map(|byte| chunk([byte])).chain(chunk("")));
    let run = Hosted::anthropic(&Server::replying(vec![answer]))
        .run(&["--token-budget", "12"], &format!("{ASK}; {EDIT}"));
    run.expect(0);
    assert_eq!(run.stdout, events);
    assert_eq!(
        (&run.report["usage"]["input"], &run.report["usage"]["output"]),
        (&json!(7), &json!(5))
    );
}

#[test]
fn a_cut_stream_is_cut_for_the_agent_too_and_counted_as_unknown() {
    let start =
        "data: {\"type\":\"message_start\",\"message\":{\"usage\":{\"input_tokens\":7}}}\n\n";
    let server = Server::start(move |_, _: &Received, peer: &mut dyn Peer| {
        peer.write_all(&[STREAM_HEAD, &chunk(start)].concat()).and_then(|()| hang_up())
    });
    let run = Hosted::anthropic(&server).run(&[], &format!("{ASK} || echo cut; {EDIT}"));
    run.expect(0);
    assert_eq!(run.stdout, format!("{start}cut\n"));
    assert_eq!(
        (&run.report["usage"]["unmetered"], &run.report["usage"]["input"]),
        (&json!(1), &json!(7))
    );
}

#[test]
fn a_provider_is_trusted_only_by_the_hosts_authorities() {
    let (server, certificate) =
        Server::with_tls(|_, _: &Received, peer: &mut dyn Peer| peer.write_all(&message(1, 1)));
    let (_, other) = Server::with_tls(|_, _: &Received, _: &mut dyn Peer| hang_up());
    let trusting = |authority: &str| {
        let hosted = Hosted::at("anthropic", format!("https://127.0.0.1:{}", server.port));
        let file = hosted.put("authority.pem", authority);
        hosted.set("SSL_CERT_FILE", file.to_str().unwrap()).run(&[], &format!("{ASK} -f && {EDIT}"))
    };
    let untrusted = trusting(&other);
    untrusted.expect(2);
    untrusted.says("SSL_CERT_FILE");
    assert!(server.received().is_empty());
    trusting(&certificate).expect(0);
}

#[test]
fn test_runs_get_neither_the_gateway_nor_its_variables() {
    let server = Server::replying(vec![message(1, 1)]);
    let hosted = Hosted::anthropic(&server);
    let origin = hosted.exec(&[], "printf %s $ANTHROPIC_BASE_URL").stdout;
    let probe = format!("curl -sfo /dev/null -d {{}} {origin}/v1/messages");
    hosted.test_with(&format!("! {probe} && ! env | grep -i -e anthropic -e proxy"));
    hosted.run(&[], &format!("{probe} && {EDIT}")).expect(0);
    assert_eq!(server.received().len(), 1);
}
