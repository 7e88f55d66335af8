//! What is known of a language of which only the tests and the functions are read: nothing more.

use std::ops::Range;

use super::suspicion::{Lexicon, Placeholder, Shortcuts};
use super::tables::{Fate, Tables};
use super::tree::Node;

pub struct Unread;

pub const TABLES: Tables = Tables { is_list: |_| false, fate: |_| Fate::Other, functions: &[] };

pub const LEXICON: Lexicon = Lexicon {
    detectors: &[],
    runner: &[],
    foundations: &[],
    clocks: &[],
    probes: &[],
    environment: &[],
    file_readers: &[],
    importers: &[],
    getters: &[],
    setters: &[],
    evaluators: &[],
    exits: &[],
    comparisons: &[],
};

impl Shortcuts for Unread {
    fn placeholder(&self, _node: Node) -> Option<Placeholder> {
        None
    }

    fn may_be_abstract(&self, _function: Node) -> bool {
        true
    }

    fn swallowed<'t>(&self, _node: Node<'t>) -> Option<Node<'t>> {
        None
    }

    fn silences_a_checker(&self, _node: Node) -> bool {
        false
    }

    fn skipped(&self, _node: Node) -> Option<Range<usize>> {
        None
    }
}
