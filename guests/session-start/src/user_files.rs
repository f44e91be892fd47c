//! Which of the files in `user/` count, and in what order.

macro_rules! templates {
    ($($name:literal),+) => { [$(($name, include_str!(concat!("../../content/user/", $name)))),+] };
}

/// From the most important. A line that leaves a template would count as the user's in the copies that they have.
const TEMPLATES: [(&str, &str); 6] =
    templates!("user.md", "assistant.md", "tech-stack.md", "projects.md", "goals.md", "missions.md");

/// The index comes early, since it leads to whatever has no room.
pub fn in_order(mut names: Vec<String>) -> Vec<String> {
    names.retain(|name| name.to_lowercase().ends_with(".md") && !name.starts_with('.'));
    let place =
        |name: &String| TEMPLATES.iter().position(|(known, _)| known == name).map_or(usize::MAX, |at| 2 * at);
    names.sort_by_key(|name| if name == "index.md" { 3 } else { place(name) });
    names
}

/// The text without the template's hints and unused headings. None if the user has added nothing.
pub fn written_by_user(name: &str, text: &str) -> Option<String> {
    let template = TEMPLATES.iter().find(|(known, _)| *known == name).map_or("", |(_, template)| template);
    let is_given = |line: &str| line.trim().is_empty() || template.lines().any(|given| given == line.trim());
    let (mut kept, mut heading) = (Vec::new(), None);
    for line in text.lines() {
        match line.trim() {
            "" if kept.last().is_some_and(|last: &&str| !last.is_empty()) => kept.push(""),
            given if is_given(given) && given.starts_with('#') => heading = Some(given),
            given if is_given(given) => {}
            _ => kept.extend(heading.take().into_iter().chain([line])),
        }
    }
    Some(kept.join("\n").trim_end().to_owned()).filter(|text| !text.is_empty())
}
