//! `SKILL.md`, read as leniently as any assistant does.

use cordon_config::front_matter::Markdown;
use cordon_policy::text;
use cordon_protocol::Object;
use serde_json::Value;

use crate::tree::File;

pub const SKILL_FILE: &str = "SKILL.md";

/// The most that every assistant takes, as is the next.
const MAX_NAME: usize = 64;
const MAX_DESCRIPTION: usize = 1024;

#[derive(Debug, Clone)]
pub struct SkillFile {
    /// Fit to be a folder's name. Empty if neither the file nor its folder gives one.
    pub name: String,
    pub description: String,
    pub fields: Object,
    pub body: String,
    /// What had to be mended.
    pub notes: Vec<String>,
}

impl SkillFile {
    /// It never fails: whatever is missing or broken has a stand-in.
    pub fn read(file: &File, folder: &str) -> Self {
        let text = file.text().unwrap_or_default();
        let mut notes = Vec::new();
        let Markdown { fields, body } = Markdown::parse(&text).unwrap_or_else(|why| {
            notes.push(format!("only its name and description could be read from its front matter: {why}"));
            Markdown::salvage(&text)
        });
        let given = |key: &str| {
            fields.get(key).and_then(Value::as_str).map(str::trim).filter(|given| !given.is_empty())
        };
        let name = given("name").map(slug).filter(|name| !name.is_empty()).unwrap_or_else(|| {
            notes.push("it has no usable `name`, so its folder's stands in".into());
            slug(folder)
        });
        if !folder.is_empty() && name != slug(folder) {
            notes.push(format!("it calls itself `{name}`, and its folder is `{}`", text::line(folder, 80)));
        }
        let description = given("description").unwrap_or_else(|| {
            notes.push("it has no `description`, so its first line stands in".into());
            let mut lines = body.lines().map(|line| line.trim_start_matches('#').trim());
            lines.find(|line| !line.is_empty()).unwrap_or("A skill with no description")
        });
        let description = description.split_whitespace().collect::<Vec<_>>().join(" ");
        let mut short = text::line(&description, MAX_DESCRIPTION);
        if short.len() > MAX_DESCRIPTION {
            notes.push(format!("its description was cut to {MAX_DESCRIPTION} bytes"));
            short.truncate(short.floor_char_boundary(MAX_DESCRIPTION));
        }
        Self { name, description: short, fields, body, notes }
    }

    pub fn version(&self) -> Option<semver::Version> {
        let nested = || self.fields.get("metadata")?.get("version");
        let version = self.fields.get("version").or_else(nested)?.as_str();
        version.filter(|version| version.len() <= 64)?.parse().ok()
    }
}

pub fn slug(name: &str) -> String {
    let words: Vec<&str> =
        name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut slug = words.join("-").to_lowercase();
    slug.truncate(MAX_NAME);
    slug.trim_end_matches('-').into()
}
