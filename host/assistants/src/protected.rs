//! The files that no extension may touch.

use std::path::Path;

use cordon_policy::{Place, Protection, Why};

#[rustfmt::skip]
const PROTECTED: &[(Why, &[&str])] = &[
    (Why::Credentials, &[
        "~/.claude/.credentials.json", "~/.claude.json", "~/.claude/settings.json", "~/.claude/backups",
        "$CLAUDE_CONFIG_DIR/.credentials.json", "$CLAUDE_CONFIG_DIR/.claude.json", "$CLAUDE_CONFIG_DIR/settings.json",
        "~/.codex/auth.json", "~/.codex/.credentials.json", "~/.codex/config.toml",
        "$CODEX_HOME/auth.json", "$CODEX_HOME/.credentials.json", "$CODEX_HOME/config.toml",
        "~/.local/share/opencode/auth.json", "~/.local/share/opencode/mcp-auth.json",
        "~/.local/share/opencode/opencode.db", "~/.local/share/opencode/opencode.db-wal",
        "~/.config/opencode/opencode.json", "~/.config/opencode/opencode.jsonc",
        "~/.pi/agent/auth.json", "~/.pi/agent/models.json", "~/.pi/agent/mcp.json",
        "$PI_CODING_AGENT_DIR/auth.json", "$PI_CODING_AGENT_DIR/models.json", "$PI_CODING_AGENT_DIR/mcp.json",
        "~/.claude.json.backup", "~/.claude/shell-snapshots", "$CLAUDE_CONFIG_DIR/shell-snapshots",
        "~/.codex/shell_snapshots", "$CODEX_HOME/shell_snapshots",
        "~/.gemini/oauth_creds.json", "~/.gemini/settings.json", "~/.cursor/mcp.json", "~/.config/github-copilot",
    ]),
    (Why::Assistant, &[
        ".claude-plugin", ".claude.json", ".mcp.json", "~/.claude", "$CLAUDE_CONFIG_DIR",
        ".codex", "~/.codex", "$CODEX_HOME",
        ".opencode", "opencode.json", "opencode.jsonc", "~/.config/opencode", "~/.cache/opencode",
        "$OPENCODE_CONFIG", "$OPENCODE_CONFIG_DIR",
        ".pi", "~/.pi", "$PI_CODING_AGENT_DIR",
        ".agents", "~/.agents",
        // Other assistants that start what their settings name.
        ".cursor", ".gemini", ".windsurf", ".continue", ".kiro", ".roo", ".zed", ".amazonq", ".aider.conf.yml",
        "mcp.json",
    ]),
];

/// Assistants' credentials, and the files from which they load settings, plugins, skills and commands.
pub fn protections(home: &Path, variable: &dyn Fn(&str) -> Option<String>) -> Vec<Protection> {
    let mut protections = Protection::from_table(PROTECTED, home, variable);
    protections.push(Protection { place: Place::NameExcept(".claude", "worktrees"), why: Why::Assistant });
    protections
}
