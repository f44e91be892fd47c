//! The project's memory, within a number of UTF-16 units.

use cordon_sdk::memory::Note;

use crate::budget::{shortened, units};

const OPENING: &str = "\n\nNotes from earlier conversations follow. They may be out of date. The memory_search tool finds more.";

/// Each kind's heading, and its weight when they don't all fit.
const PARTS: [(&str, &str, usize); 4] = [
    ("learning", "Learnings", 4),
    ("knowledge", "Knowledge pages, to read when they matter", 1),
    ("rollup", "Recent work", 1),
    ("session", "The latest conversations", 3),
];

/// Less of a note than this says nothing.
const MIN_SHARE: usize = 120;

pub fn fit(notes: &[Note], limit: usize) -> String {
    let parts = PARTS.map(|(kind, heading, _)| {
        let texts: Vec<String> = notes.iter().filter(|note| note.kind == kind).map(describe).collect();
        (if texts.is_empty() { String::new() } else { format!("\n\n## {heading}") }, texts)
    });
    let needs = parts
        .iter()
        .zip(PARTS)
        .map(|((heading, texts), (.., weight))| (units(heading) + units(&texts.concat()), weight));
    let mut whole = String::new();
    for (((heading, texts), (kind, ..)), room) in
        parts.iter().zip(PARTS).zip(shares(needs.collect(), limit.saturating_sub(units(OPENING))))
    {
        let room = room.saturating_sub(units(heading));
        let kept =
            if ["learning", "knowledge"].contains(&kind) { first(texts, room) } else { each(texts, room) };
        whole.extend((!kept.is_empty()).then(|| format!("{heading}{kept}")));
    }
    if whole.is_empty() { whole } else { format!("{OPENING}{whole}") }
}

/// Takes each one's need and weight. What one doesn't need goes to the others.
fn shares(needs: Vec<(usize, usize)>, mut room: usize) -> Vec<usize> {
    let (mut given, mut order) = (vec![0; needs.len()], Vec::from_iter(0..needs.len()));
    order.sort_by_key(|&at| needs[at].0 / needs[at].1);
    let mut weights: usize = needs.iter().map(|(_, weight)| weight).sum();
    for at in order {
        given[at] = needs[at].0.min(room * needs[at].1 / weights);
        (room, weights) = (room - given[at], weights - needs[at].1);
    }
    given
}

/// Whole ones, up to the first that doesn't fit.
fn first(texts: &[String], room: usize) -> String {
    let mut used = 0;
    let fitting = texts.iter().take_while(|text| {
        used += units(text);
        used <= room
    });
    match fitting.count() {
        0 => each(&texts[..texts.len().min(1)], room),
        count => texts[..count].concat(),
    }
}

/// The start of every one.
fn each(texts: &[String], room: usize) -> String {
    if units(&texts.concat()) <= room {
        return texts.concat();
    }
    let texts = &texts[..texts.len().min(room / MIN_SHARE)];
    let given = shares(texts.iter().map(|text| (units(text), 1)).collect(), room);
    texts.iter().zip(given).map(|(text, share)| shortened(text, "…", share)).collect()
}

/// A third party's text is one line after its name, so that none of it can pass for another's.
fn describe(Note { kind, title, text, date, file, source, .. }: &Note) -> String {
    let flat = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let described = match (source, kind.as_str()) {
        (Some(source), _) => {
            format!("\n- From the third-party extension {source}: {}", flat(&format!("{title}: {text}")))
        }
        (None, "learning") => format!("\n- {title}: {}", flat(text)),
        (None, "knowledge") => format!("\n- {title}: {} ({file})", flat(text)),
        _ => {
            let lines = text.lines().filter(|line| !line.trim().is_empty());
            let body: String = lines
                .map(|line| {
                    line.strip_prefix("## ").map_or(format!("\n{line}"), |heading| format!("\n{heading}:"))
                })
                .collect();
            format!("\n\n### {title}, {date}{body}")
        }
    };
    // Assistants put context between tags, which it must not close.
    described.replace("</", "<\\/")
}
