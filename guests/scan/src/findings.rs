//! Counts every violation, and keeps the first of them.

use std::ops::Range;

use crate::rules::Kind;

const MAX_LISTED: usize = 1000;

/// More than 4 MB of real prose has. A million one-word paragraphs would not fit in memory as JSON.
const MAX_PARAGRAPHS: usize = 50_000;

pub struct Finding {
    pub kind: Kind,
    pub span: Range<usize>,
    pub suggestion: &'static str,
}

#[derive(Default)]
pub struct Tally {
    pub words: usize,
    counts: [usize; Kind::ALL.len()],
}

impl Tally {
    pub fn count(&self, kind: Kind) -> usize {
        self.counts[kind as usize]
    }

    pub fn violations(&self) -> usize {
        self.counts.iter().sum()
    }

    pub fn cost(&self, kinds: &[Kind]) -> usize {
        kinds.iter().map(|&kind| self.count(kind) * kind.cost()).sum()
    }

    pub fn score(&self) -> usize {
        100_usize.saturating_sub(self.cost(&Kind::ALL))
    }
}

pub struct Findings {
    pub total: Tally,
    pub paragraphs: Option<Vec<(Range<usize>, Tally)>>,
    listed: Vec<Finding>,
}

impl Findings {
    pub fn new(by_paragraph: bool) -> Self {
        Self { total: Tally::default(), paragraphs: by_paragraph.then(Vec::new), listed: Vec::new() }
    }

    pub fn begin_paragraph(&mut self, span: Range<usize>, words: usize) {
        self.total.words += words;
        if let Some(paragraphs) = self.paragraphs.as_mut().filter(|all| all.len() < MAX_PARAGRAPHS) {
            paragraphs.push((span, Tally { words, ..Tally::default() }));
        }
    }

    pub fn add(&mut self, kind: Kind, span: Range<usize>, suggestion: &'static str) {
        self.total.counts[kind as usize] += 1;
        if let Some(paragraphs) = &mut self.paragraphs {
            let index = paragraphs.partition_point(|(paragraph, _)| paragraph.end <= span.start);
            if let Some((_, tally)) = paragraphs.get_mut(index) {
                tally.counts[kind as usize] += 1;
            }
        }
        self.listed.push(Finding { kind, span, suggestion });
        if self.listed.len() == 2 * MAX_LISTED {
            self.first();
        }
    }

    /// Drops the rest, and gives these in the order of the text.
    pub fn first(&mut self) -> &[Finding] {
        self.listed.sort_by_key(|finding| finding.span.start);
        self.listed.truncate(MAX_LISTED);
        &self.listed
    }
}
