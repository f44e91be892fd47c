//! Finds monotony in runs of paragraphs. A heading, list, table or code block ends a run.

use std::ops::Range;

use crate::blocks::{Block, Shape};
use crate::findings::Findings;
use crate::quality::Lengths;
use crate::rules::Kind;
use crate::tokens::Token;

const SENTENCE_RUN: usize = 3;
const SHORT_SENTENCE: usize = 10;

/// Three paragraphs are often alike by chance.
const PARAGRAPH_RUN: usize = 4;
const ALIKE_PERCENT: usize = 15;

#[derive(Default)]
pub struct Rhythm {
    pub lengths: Lengths,
    short: Run,
    same_opener: Run,
    opener: String,
    alike: Run,
    /// The least and most words in the paragraphs of `alike`.
    bounds: (usize, usize),
}

#[derive(Default)]
struct Run {
    start: usize,
    length: usize,
}

impl Run {
    /// The span so far, if this makes the run `limit` long.
    fn extend(&mut self, span: &Range<usize>, limit: usize) -> Option<Range<usize>> {
        if self.length == 0 {
            self.start = span.start;
        }
        self.length += 1;
        (self.length == limit).then_some(self.start..span.end)
    }
}

impl Rhythm {
    pub fn check(&mut self, block: &Block, tokens: &[Token], findings: &mut Findings) {
        if block.follows_break || block.shape != Shape::Paragraph {
            (self.short, self.same_opener, self.alike) = Default::default();
        }
        if block.shape != Shape::Paragraph {
            return;
        }
        for sentence in tokens.split_inclusive(|token| token.ends_sentence) {
            self.sentence(sentence, findings);
        }
        self.paragraph(block.start..block.start + block.text.len(), terms(tokens), findings);
    }

    fn sentence(&mut self, tokens: &[Token], findings: &mut Findings) {
        let (Some(first), Some(last)) = (tokens.iter().find(|token| token.is_term()), tokens.last()) else {
            return;
        };
        let (span, words) = (first.through(last), terms(tokens));
        self.lengths.add(words);

        // A label or a lead-in to a list is no sentence.
        if words >= SHORT_SENTENCE || !last.ends_sentence {
            self.short = Run::default();
        } else if let Some(span) = self.short.extend(&span, SENTENCE_RUN) {
            findings.add(Kind::Rhythm, span, "Three short sentences in a row: join two of them.");
            self.short = Run::default();
        }

        if first.is_code() || first.text != self.opener || !last.ends_sentence {
            self.same_opener = Run::default();
            first.text.clone_into(&mut self.opener);
        }
        if let Some(span) = self.same_opener.extend(&span, SENTENCE_RUN) {
            findings.add(
                Kind::Rhythm,
                span,
                "Three sentences open with the same word: start one differently.",
            );
            self.same_opener = Run::default();
        }
    }

    fn paragraph(&mut self, span: Range<usize>, words: usize, findings: &mut Findings) {
        self.bounds = (self.bounds.0.min(words), self.bounds.1.max(words));
        let (least, most) = self.bounds;
        if self.alike.length == 0 || least < SHORT_SENTENCE || most - least > least * ALIKE_PERCENT / 100 {
            (self.alike, self.bounds) = (Run::default(), (words, words));
        }
        if let Some(span) = self.alike.extend(&span, PARAGRAPH_RUN) {
            findings.add(Kind::Rhythm, span, "These paragraphs are all of one length: merge or split some.");
        }
    }
}

fn terms(tokens: &[Token]) -> usize {
    tokens.iter().filter(|token| token.is_term()).count()
}
