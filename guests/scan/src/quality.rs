//! The advisory score out of 40.

use cordon_sdk::serde::Serialize;

use crate::findings::Tally;
use crate::rules::Kind;

const LONG_SENTENCE: usize = 35;

/// The ratio of sentence lengths' standard deviation to their mean that earns full marks.
const FULL_VARIETY: f64 = 0.5;

/// Sentences' lengths in words.
#[derive(Default)]
pub struct Lengths {
    count: f64,
    sum: f64,
    squares: f64,
    in_long_sentences: usize,
}

impl Lengths {
    pub fn add(&mut self, words: usize) {
        self.count += 1.0;
        self.sum += words as f64;
        self.squares += (words as f64).powi(2);
        if words > LONG_SENTENCE {
            self.in_long_sentences += words;
        }
    }

    fn variety(&self) -> f64 {
        if self.count < 3.0 {
            return FULL_VARIETY;
        }
        (self.squares * self.count / self.sum.powi(2) - 1.0).max(0.0).sqrt()
    }
}

#[derive(Serialize)]
#[serde(crate = "cordon_sdk::serde")]
pub struct Qualitative {
    total: u8,
    directness: u8,
    plainness: u8,
    rhythm: u8,
    concision: u8,
}

impl Qualitative {
    pub fn new(tally: &Tally, lengths: &Lengths) -> Self {
        let mark = |points: f64| points.clamp(0.0, 10.0).round() as u8;
        let without = |kinds| mark(10.0 - 100.0 * tally.cost(kinds) as f64 / tally.words as f64);
        let directness = without(&[Kind::CardinalSin, Kind::BannedConstruction, Kind::Hedging]);
        let plainness = without(&[Kind::BannedWord, Kind::AiTell, Kind::Dash]);
        let rhythm = mark(10.0 * lengths.variety() / FULL_VARIETY);
        let concision = mark(10.0 - 10.0 * lengths.in_long_sentences as f64 / tally.words as f64);
        Self { total: directness + plainness + rhythm + concision, directness, plainness, rhythm, concision }
    }
}
