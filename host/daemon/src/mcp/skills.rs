//! MCP's Skills extension. It serves the generated folders, so a client gets stubs and inert text as assistants do.

use base64::prelude::{BASE64_STANDARD, Engine};
use cordon_catalog::SkillFolders;
use cordon_skills::{SKILL_FILE, SkillFile, tree};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rmcp::ErrorData;
use rmcp::model::{Resource, ResourceContents, Skill, SkillFrontmatter, SkillResource, SkillResources};

use super::convert;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

fn uri(name: &str, path: &str) -> String {
    format!("skill://{name}/{}", utf8_percent_encode(path, ESCAPED))
}

/// Also brings the folders up to date, for a client that was never connected by `cordon init`.
fn names(folders: &SkillFolders) -> Result<Vec<String>, ErrorData> {
    folders.sync(None).map_err(convert::error)?;
    Ok(folders.names())
}

pub fn list(folders: &SkillFolders) -> Result<Vec<Skill>, ErrorData> {
    Ok(names(folders)?.iter().filter_map(|name| describe(folders, name)).collect())
}

pub fn get(folders: &SkillFolders, wanted: &str) -> Result<Skill, ErrorData> {
    let name = names(folders)?.into_iter().find(|name| uri(name, SKILL_FILE) == wanted);
    name.and_then(|name| describe(folders, &name))
        .ok_or_else(|| ErrorData::invalid_params("there is no such skill", None))
}

fn describe(folders: &SkillFolders, name: &str) -> Option<Skill> {
    let folder = folders.folder(name);
    let read = SkillFile::read(&tree::File::plain(folder.read(SKILL_FILE)?), "");
    let mut front_matter = SkillFrontmatter::new(name, read.description);
    front_matter.extra =
        read.fields.into_iter().filter(|(key, _)| key != "name" && key != "description").collect();
    let resource = |path: &str| {
        let content = folder.read(path)?;
        let digest = cordon_protocol::Digest::of(&content).to_string();
        Some(SkillResource::new(uri(name, path), digest, content.len() as u64))
    };
    let files = SkillResources::Files(folder.files().filter_map(resource).collect());
    Some(Skill::new(uri(name, SKILL_FILE), front_matter, files))
}

/// Each skill's `SKILL.md`, for clients that know only resources.
pub fn resources(folders: &SkillFolders) -> Result<Vec<Resource>, ErrorData> {
    let resource = |name: String| {
        let read = SkillFile::read(&tree::File::plain(folders.folder(&name).read(SKILL_FILE)?), "");
        let resource = Resource::new(uri(&name, SKILL_FILE), name);
        Some(resource.with_description(read.description).with_mime_type("text/markdown"))
    };
    Ok(names(folders)?.into_iter().filter_map(resource).collect())
}

pub fn read(folders: &SkillFolders, wanted: &str) -> Result<ResourceContents, ErrorData> {
    let names = names(folders)?;
    let find = || {
        let (name, path) = wanted.strip_prefix("skill://")?.split_once('/')?;
        let folder = folders.folder(names.iter().find(|known| *known == name)?);
        let path = percent_decode_str(path).decode_utf8().ok()?;
        folder.read(folder.files().find(|known| *known == path)?)
    };
    let content = find().ok_or_else(|| {
        ErrorData::resource_not_found("there is no such resource", Some(serde_json::json!({ "uri": wanted })))
    })?;
    let mime_type = if wanted.ends_with(".md") { "text/markdown" } else { "text/plain" };
    Ok(match String::from_utf8(content) {
        Ok(text) => ResourceContents::text(text, wanted).with_mime_type(mime_type),
        Err(binary) => ResourceContents::blob(BASE64_STANDARD.encode(binary.as_bytes()), wanted),
    })
}
