//! Fits sections into a number of UTF-16 units. A short one stays whole, long ones are cut alike, and the model
//! is told where to read what is missing.

const BETWEEN: &str = "\n\n";

/// Less of a file than this says nothing.
const MIN_SHARE: usize = 500;

/// For the names of the files that got no share.
const LEFT_OUT: usize = 400;

pub struct Section {
    pub heading: String,
    pub text: String,
    pub file: String,
}

/// If they can't all have a share, the first ones do.
pub fn fit(mut whole: String, sections: &[Section], limit: usize) -> String {
    let sections: Vec<_> = sections.iter().filter(|section| !section.text.trim().is_empty()).collect();
    let full: Vec<String> = sections
        .iter()
        .map(|section| format!("{BETWEEN}{}{}", section.heading, section.text.trim()))
        .collect();
    let needs: Vec<usize> = full.iter().map(|text| units(text)).collect();
    let cost = |count: usize, share: usize| needs[..count].iter().map(|&need| need.min(share)).sum::<usize>();
    let mut room = limit.saturating_sub(units(&whole));
    if cost(needs.len(), MIN_SHARE) > room {
        room = room.saturating_sub(LEFT_OUT);
    }
    let count = (0..=needs.len()).take_while(|&count| cost(count, MIN_SHARE) <= room).last().unwrap_or(0);
    let shares: Vec<usize> = (MIN_SHARE..=room.max(MIN_SHARE)).collect();
    let share = MIN_SHARE + shares.partition_point(|&share| cost(count, share) <= room).saturating_sub(1);
    for (text, section) in full.iter().zip(&sections).take(count) {
        whole += &shortened(text, &format!("\n[The rest is in {}]", section.file), share);
    }
    let left_out: Vec<&str> = sections[count..].iter().map(|section| section.file.as_str()).collect();
    if !left_out.is_empty() {
        whole += &shortened(
            &format!("{BETWEEN}Also read, when it matters:\n{}", left_out.join("\n")),
            "\nand more there",
            LEFT_OUT,
        );
    }
    whole
}

pub fn units(text: &str) -> usize {
    text.encode_utf16().count()
}

/// Ends at a line's end, if one is near.
pub fn shortened(text: &str, ending: &str, limit: usize) -> String {
    if units(text) <= limit {
        return text.into();
    }
    let mut used = units(ending);
    let past = text.char_indices().find(|(_, c)| {
        used += c.len_utf16();
        used > limit
    });
    let kept = &text[..past.map_or(0, |(at, _)| at)];
    let end = kept.rfind('\n').filter(|&end| end > kept.len() / 4 * 3).unwrap_or(kept.len());
    format!("{}{ending}", &kept[..end])
}
