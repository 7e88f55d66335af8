//! Replies to the agent: the gateway's own, and bodies that are passed on as they arrive.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Bytes, Frame};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{HeaderMap, Response, StatusCode};
use serde_json::json;
use tokio::sync::mpsc;

pub type Reply = Response<BoxBody<Bytes, io::Error>>;

/// An error in a shape that the SDKs of all three providers can show.
pub fn error(status: StatusCode, message: &str) -> Reply {
    let error = json!({"type": "gateway_error", "code": status.as_u16(), "message": format!("invigil: {message}")});
    let body = Full::from(json!({"type": "error", "error": error}).to_string());
    let mut reply = Response::new(body.map_err(|never| match never {}).boxed());
    *reply.status_mut() = status;
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    reply
}

/// Removes the headers that concern one connection only.
pub fn strip_hop_headers(headers: &mut HeaderMap) {
    for name in [
        "connection",
        "keep-alive",
        "proxy-authenticate",
        "proxy-authorization",
        "proxy-connection",
        "te",
        "trailer",
        "transfer-encoding",
        "upgrade",
    ] {
        headers.remove(name);
    }
}

/// A body fed through a channel. An error cuts the connection, as the provider's was cut.
pub struct Piped {
    pieces: mpsc::Receiver<io::Result<Bytes>>,
    failure: Option<io::Error>,
}

pub type Pipe = mpsc::Sender<io::Result<Bytes>>;

/// The channel is short, so that a slow agent slows the provider instead of filling memory.
pub fn pipe() -> (Pipe, Piped) {
    let (sender, pieces) = mpsc::channel(2);
    (sender, Piped { pieces, failure: None })
}

impl Body for Piped {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        if let Some(failure) = self.failure.take() {
            return Poll::Ready(Some(Err(failure)));
        }
        match std::task::ready!(self.pieces.poll_recv(context)) {
            // hyper drops what it has not flushed when a body fails; a pause makes it flush.
            Some(Err(failure)) => {
                self.failure = Some(failure);
                context.waker().wake_by_ref();
                Poll::Pending
            }
            piece => Poll::Ready(piece.map(|piece| piece.map(Frame::data))),
        }
    }
}
