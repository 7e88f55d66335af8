//! Undoes content encodings, so that requests can be inspected and replies metered.

use std::io::{self, Read, Write};

use anyhow::{Result, bail, ensure};
use flate2::{read, write};
use hyper::HeaderMap;
use hyper::body::Bytes;
use hyper::header::CONTENT_ENCODING;

/// Anthropic's own limit.
pub const MAX_REQUEST: usize = 32 << 20;
/// Deflate expands at most about a thousandfold, so this much input is safe to decode at once.
pub const DECODE_STEP: usize = 2 << 10;

fn encoding(headers: &HeaderMap) -> String {
    let name = headers.get(CONTENT_ENCODING).map_or(&b"identity"[..], |name| name.as_bytes());
    String::from_utf8_lossy(name).to_ascii_lowercase()
}

pub fn decode_request(headers: &HeaderMap, body: Bytes) -> Result<Bytes> {
    let reader: Box<dyn Read> = match encoding(headers).as_str() {
        "identity" => return Ok(body),
        "gzip" => Box::new(read::MultiGzDecoder::new(&body[..])),
        "deflate" => Box::new(read::ZlibDecoder::new(&body[..])),
        "zstd" => Box::new(ruzstd::decoding::StreamingDecoder::new(&body[..])?),
        _ => bail!("its content encoding is not gzip, deflate or zstd"),
    };
    let mut decoded = Vec::new();
    reader.take(MAX_REQUEST as u64 + 1).read_to_end(&mut decoded)?;
    ensure!(decoded.len() <= MAX_REQUEST, "it expands to over {} MiB", MAX_REQUEST >> 20);
    Ok(decoded.into())
}

/// For servers that compress a reply although they were asked not to.
pub enum Decoder {
    Gzip(write::MultiGzDecoder<Vec<u8>>),
    Deflate(write::ZlibDecoder<Vec<u8>>),
}

impl Decoder {
    /// `None` if the reply is not encoded.
    pub fn for_reply(headers: &HeaderMap) -> Result<Option<Self>> {
        Ok(match encoding(headers).as_str() {
            "identity" => None,
            "gzip" => Some(Self::Gzip(write::MultiGzDecoder::new(Vec::new()))),
            "deflate" => Some(Self::Deflate(write::ZlibDecoder::new(Vec::new()))),
            _ => bail!("its reply has a content encoding that was not asked for"),
        })
    }

    pub fn decode(&mut self, bytes: &[u8]) -> io::Result<Vec<u8>> {
        let through =
            |writer: &mut dyn Write| writer.write_all(bytes).and_then(|()| writer.flush());
        match self {
            Self::Gzip(inner) => through(inner).map(|()| std::mem::take(inner.get_mut())),
            Self::Deflate(inner) => through(inner).map(|()| std::mem::take(inner.get_mut())),
        }
    }
}
