//! What counts as a violation, and what it costs.

use cordon_sdk::serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(crate = "cordon_sdk::serde", rename_all = "snake_case")]
pub enum Kind {
    CardinalSin,
    AiTell,
    Dash,
    Rhythm,
    BannedWord,
    BannedConstruction,
    Hedging,
}

use Kind::*;

impl Kind {
    pub const ALL: [Kind; 7] = [CardinalSin, AiTell, Dash, Rhythm, BannedWord, BannedConstruction, Hedging];

    pub fn cost(self) -> usize {
        match self {
            CardinalSin => 10,
            AiTell | Dash | Rhythm => 3,
            BannedWord | BannedConstruction | Hedging => 2,
        }
    }

    pub fn severity(self) -> &'static str {
        match self {
            CardinalSin => "high",
            AiTell | Dash | Rhythm => "medium",
            BannedWord | BannedConstruction | Hedging => "low",
        }
    }
}

/// A type, a suggestion, and its patterns.
///
/// A pattern is tokens with spaces between. `a|b` is either, `word+` takes regular endings too, `...` skips
/// some tokens of the same sentence, and a leading `^` is a sentence's start. Words with an everyday technical
/// sense, such as "harness", "key" and "underscore", are left out.
#[rustfmt::skip]
pub const PHRASES: &[(Kind, &str, &[&str])] = &[
    (CardinalSin, "Say what is true, and drop the contrast.", &[
        "rather than",
        "not just|only|merely|simply ... but",
        "not just|merely ... ,|;|—|-|--|. it's|they're",
        "isn't|aren't|wasn't|weren't|doesn't|don't just|only|merely|simply ... but",
        "isn't|aren't|wasn't|weren't|doesn't|don't just|merely ... ,|;|—|-|--|. it|it's|they|they're",
        "^ it's|that's not ... ,|;|—|-|--|. it's",
        "^ it|this|that isn't ... ,|;|—|-|--|. it's",
        "^ it|this|that isn't ... ,|;|—|-|--|. it is",
        "^ it|this|that is not ... ,|;|—|-|--|. it's",
        "^ it|this|that is not ... ,|;|—|-|--|. it is",
        "not a|an ... but a|an|rather",
        "not because ... but because",
        "not|isn't about ... but|it's about",
        "less about ... more about",
        "not so much ... as",
        "more than just",
    ]),
    (AiTell, "Name the source, or drop the claim.", &[
        "experts|critics|observers|researchers|scientists|analysts say|agree|argue|believe|suggest|warn",
        "studies|research show|shows|suggest|suggests|indicate|indicates",
        "studies|research have|has shown",
        "some|many say|argue|believe",
        "widely|generally regarded|believed|acknowledged",
        "according to experts|studies|research",
        "industry reports",
    ]),
    (AiTell, "Write \"is\", or say what it does.", &["serve+ as", "stands|standing as"]),
    (AiTell, "Say what it does.", &["play+ a|an key|vital|crucial|pivotal|critical|important role"]),
    (AiTell, "Remove what is left of the chat.", &[
        "as an ai",
        "i hope this helps",
        "^ great|excellent question",
        "you're absolutely right",
    ]),
    (AiTell, "Use straight quotes.", &["“|”|‘|’"]),
    (BannedWord, "Write \"use\".", &["leverage+|utilize+|utilise+"]),
    (BannedWord, "Write \"look at\" or \"start\".", &["delve+|embark+", "deep dive+"]),
    (BannedWord, "Write \"help\", or say how.", &["empower+|facilitate+|foster+|bolster+"]),
    (BannedWord, "Say what changes, and by how much.", &[
        "streamline+|supercharge+|turbocharge+|revolutionize+|revolutionise+|unleash+|reimagine+|transcend+",
    ]),
    (BannedWord, "Use a plainer verb.", &[
        "showcase+|boast+|garner+|spearhead+|elucidate+|resonate+|captivate+|demystify|demystifying|unveil+",
    ]),
    (BannedWord, "Give the fact that earns the praise.", &[
        "seamless+|effortless+|robust|comprehensive|innovative|groundbreaking|revolutionary|transformative",
        "cutting-edge|state-of-the-art|world-class|best-in-class|game-changing|game-changer+|unparalleled",
        "unrivaled|unrivalled|meticulous+|breathtaking|stunning|vibrant|bustling|renowned|invaluable",
        "commendable|unwavering|ever-evolving|ever-changing|impactful|blazingly",
    ]),
    (BannedWord, "Say what depends on it.", &["crucial+|pivotal|paramount|noteworthy|profound+"]),
    (BannedWord, "Name the parts.", &["multifaceted|holistic|intricate+|intricacies|nuanced|myriad|plethora"]),
    (BannedWord, "Name the thing itself.", &[
        "tapestry|testament|synergy|synergies|cornerstone+|linchpin|interplay|symphony|kaleidoscope|powerhouse",
        "treasure trove",
        "paradigm shift+",
        "realm of",
    ]),
    (BannedWord, "Cut it.", &["moreover|furthermore|additionally|notably|undoubtedly|undeniably"]),
    (BannedConstruction, "Start with the point.", &[
        "it's worth noting|mentioning|remembering",
        "it is worth noting|mentioning|remembering",
        "it's important to note|remember|understand",
        "it is important to note|remember|understand",
        "it should be noted",
        "it goes without saying",
        "needless to say",
        "^ in today's",
        "^ in a|an world|era|age where|of",
        "^ in conclusion|summary|essence",
        "^ at its core",
        "^ at the end of the day",
        "^ when it comes to",
        "^ here's the thing|deal|kicker",
        "^ the truth|reality is",
        "^ let's dive|explore|unpack",
        "^ imagine a world",
        "^ picture this",
        "^ whether you're",
        "^ have you ever wondered",
        "^ make no mistake",
        "without further ado",
        "look no further",
    ]),
    (Hedging, "State it, or say what you don't know.", &[
        "perhaps|maybe|arguably|seemingly|somewhat|conceivably",
        "may|might|could potentially|possibly",
        "it could|might|can be argued|said",
        "one could|might argue|say",
        "it seems|appears that",
        "to some extent|degree",
        "in some sense|ways",
    ]),
];
