//! The files that no extension may touch.

use std::path::Path;

use cordon_policy::{ProtectedPath, Protection, Why};

#[rustfmt::skip]
const PROTECTED: &[(Why, &[&str])] = &[
    (Why::Keys, &[
        "~/.claude/.credentials.json", "$CLAUDE_CONFIG_DIR/.credentials.json",
        "~/.codex/auth.json", "$CODEX_HOME/auth.json", "~/.codex/.credentials.json", "$CODEX_HOME/.credentials.json",
        "~/.local/share/opencode/auth.json", "~/.local/share/opencode/mcp-auth.json",
        "~/.pi/agent/auth.json", "$PI_CODING_AGENT_DIR/auth.json",
    ]),
    (Why::Credentials, &[
        "~/.claude.json", "~/.claude/settings.json", "~/.claude/backups",
        "$CLAUDE_CONFIG_DIR/.claude.json", "$CLAUDE_CONFIG_DIR/settings.json", "$CLAUDE_CONFIG_DIR/backups",
        "~/.codex/config.toml", "$CODEX_HOME/config.toml",
        "~/.config/opencode/opencode.json", "~/.config/opencode/opencode.jsonc",
        "~/.pi/agent/models.json", "~/.pi/agent/mcp.json",
        "$PI_CODING_AGENT_DIR/models.json", "$PI_CODING_AGENT_DIR/mcp.json",
        "~/.claude.json.backup", "~/.claude/shell-snapshots", "$CLAUDE_CONFIG_DIR/shell-snapshots",
        "~/.codex/shell_snapshots", "$CODEX_HOME/shell_snapshots",
        "~/.gemini/oauth_creds.json", "~/.gemini/settings.json", "~/.cursor/mcp.json", "~/.config/github-copilot",
    ]),
    (Why::History, &[
        "~/.claude/projects", "~/.claude/history.jsonl", "~/.claude/file-history", "~/.claude/paste-cache",
        "~/.claude/debug", "$CLAUDE_CONFIG_DIR/projects", "$CLAUDE_CONFIG_DIR/history.jsonl",
        "$CLAUDE_CONFIG_DIR/file-history", "$CLAUDE_CONFIG_DIR/paste-cache", "$CLAUDE_CONFIG_DIR/debug",
        "~/.codex/sessions", "~/.codex/archived_sessions", "~/.codex/history.jsonl", "~/.codex/log",
        "$CODEX_HOME/sessions", "$CODEX_HOME/archived_sessions", "$CODEX_HOME/history.jsonl", "$CODEX_HOME/log",
        ".codex/*.sqlite*",
        "~/.local/share/opencode/opencode.db", "~/.local/share/opencode/opencode.db-wal",
        "~/.local/share/opencode/storage", "~/.local/share/opencode/snapshot", "~/.local/share/opencode/log",
        "~/.local/state/opencode", "~/.pi/agent/sessions", "$PI_CODING_AGENT_DIR/sessions",
        "~/.gemini/tmp", "~/.cursor/chats", ".aider.chat.history.md", ".aider.input.history",
    ]),
    (Why::HookSettings, &[
        "~/.claude/settings.json", "~/.claude/settings.local.json", "~/.claude.json",
        "$CLAUDE_CONFIG_DIR/settings.json", "$CLAUDE_CONFIG_DIR/settings.local.json", "$CLAUDE_CONFIG_DIR/.claude.json",
        "~/.codex/hooks.json", "~/.codex/config.toml", "$CODEX_HOME/hooks.json", "$CODEX_HOME/config.toml",
        "~/.config/opencode/opencode.json", "~/.config/opencode/opencode.jsonc", "~/.config/opencode/plugins/cordon.js",
        "$OPENCODE_CONFIG", "~/.pi/agent/extensions/cordon.js", "$PI_CODING_AGENT_DIR/extensions/cordon.js",
        "./.claude/settings.json", "./.claude/settings.local.json", "./.codex/hooks.json", "./.codex/config.toml",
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
        // These list servers or plugins, whose files are protected in turn.
        "./.mcp.json", "./opencode.json", "./opencode.jsonc", "./.opencode/opencode.json", "./.opencode/opencode.jsonc",
        "./.pi/settings.json", "./.pi/mcp.json", "~/.pi/agent/settings.json", "$PI_CODING_AGENT_DIR/settings.json",
        "./.cursor/mcp.json", "./.cursor/hooks.json", "./.gemini/settings.json", "./.vscode/mcp.json",
        "~/.pi/agent/mcp.json", "$PI_CODING_AGENT_DIR/mcp.json", "~/.cursor/mcp.json", "~/.cursor/hooks.json",
        "~/.gemini/settings.json",
    ]),
];

/// Assistants' credentials, and the files from which they load settings, plugins, skills and commands.
pub fn protections(home: &Path, variable: &dyn Fn(&str) -> Option<String>) -> Vec<Protection> {
    let mut protections = Protection::from_table(PROTECTED, home, variable);
    protections
        .push(Protection { place: ProtectedPath::NameExcept(".claude", "worktrees"), why: Why::Assistant });
    protections
}
