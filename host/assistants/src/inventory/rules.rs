//! The user's choices about which MCP tools run unasked, which are asked about, and which never run.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Approval {
    Allow,
    Ask,
    Deny,
}

#[derive(Debug, Clone)]
pub struct Rule {
    /// A tool's name, in which `*` stands for any text.
    pub pattern: String,
    /// None puts the tool back under the assistant's usual approval.
    pub approval: Option<Approval>,
    /// Among rules of one rank, the last holds, and a project's come after the user's.
    pub rank: u8,
}

impl Rule {
    pub(super) fn new(pattern: impl Into<String>, approval: Approval, rank: u8) -> Self {
        Self { pattern: pattern.into(), approval: Some(approval), rank }
    }

    pub fn matches(&self, tool: &str) -> bool {
        cordon_policy::matches_stars(&self.pattern, tool)
    }
}

/// A server's or a tool's name, as the assistants that allow only letters, digits, `_` and `-` spell it.
pub(super) fn plain(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}
