//! Files in Git LFS, for each of which a repository holds only a pointer.

use anyhow::{Result, anyhow, ensure};
use cordon_protocol::Digest;

use crate::contents::Contents;

const POINTER_START: &[u8] = b"version https://git-lfs.github.com/spec/v1";

/// The format allows no larger pointer.
const MAX_POINTER: usize = 1024;

/// If the content is a pointer, this puts the file in its place, and gives how many bytes it fetched, which are at most
/// `room`. The error completes a sentence about the file.
pub(crate) fn resolve(contents: &dyn Contents, path: &str, content: &mut Vec<u8>, room: u64) -> Result<u64> {
    let Some((digest, size)) = parse(content) else { return Ok(0) };
    let fetch = || {
        ensure!(size <= room, "its {} would make the install too large", cordon_policy::format_bytes(size));
        let file = contents.read_large(path, content, size)?;
        ensure!(Digest::of(&file) == digest, "what was fetched is not the file that it points to");
        Ok(file)
    };
    *content = fetch().map_err(|why| anyhow!("is only a pointer to a file in Git LFS: {why:#}"))?;
    Ok(size)
}

fn parse(content: &[u8]) -> Option<(Digest, u64)> {
    (content.len() < MAX_POINTER && content.starts_with(POINTER_START)).then_some(())?;
    let text = str::from_utf8(content).ok()?;
    let field = |name: &str| text.lines().find_map(|line| line.strip_prefix(name));
    Some((field("oid ")?.parse().ok()?, field("size ")?.parse().ok()?))
}
