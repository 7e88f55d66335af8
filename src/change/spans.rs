//! Parts of a file, in which a place is found without looking at each part.

use std::ops::Range;

use super::tree::Node;

pub struct Spans(Vec<Range<usize>>);

impl Spans {
    pub fn new(mut spans: Vec<Range<usize>>) -> Spans {
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|next, kept| {
            let overlaps = next.start < kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        Spans(spans)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn around(&self, offset: usize) -> Option<&Range<usize>> {
        let first = self.0.partition_point(|span| span.end <= offset);
        self.0.get(first).filter(|span| span.start <= offset)
    }

    pub fn has(&self, offset: usize) -> bool {
        self.around(offset).is_some()
    }

    /// Whether one part holds all of `node`.
    pub fn covers(&self, node: Node) -> bool {
        self.around(node.span().start).is_some_and(|span| node.span().end <= span.end)
    }
}
