//! Edits to a file's bytes.

use std::ops::Range;

pub struct Splice {
    span: Range<usize>,
    text: Vec<u8>,
}

impl Splice {
    pub fn replace(span: Range<usize>, text: impl Into<Vec<u8>>) -> Splice {
        Splice { span, text: text.into() }
    }

    pub fn insert(at: usize, text: impl Into<Vec<u8>>) -> Splice {
        Splice::replace(at..at, text)
    }

    pub fn remove(span: Range<usize>) -> Splice {
        Splice::replace(span, "")
    }

    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }
}

/// Insertions at one offset keep their order. An edit inside a replaced span is dropped.
pub fn apply(source: &[u8], mut splices: Vec<Splice>) -> Vec<u8> {
    splices.sort_by_key(|splice| (splice.span.start, splice.span.end));
    let mut out = Vec::with_capacity(source.len());
    let mut done = 0;
    for splice in splices {
        if let Some(kept) = source.get(done..splice.span.start) {
            out.extend_from_slice(kept);
            out.extend_from_slice(&splice.text);
            done = splice.span.end;
        }
    }
    out.extend_from_slice(source.get(done..).unwrap_or_default());
    out
}
