//! A step with its types, as the `ui_run` tool takes it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::channel::OpenMode;

pub const MAX_LINES: u32 = 2000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Op {
    SelectChannel,
    SetTab,
    CreateTab,
    RenameTab,
    RemoveTab,
    AddPane,
    ReplacePane,
    RemovePane,
    MaximizePane,
    RestorePane,
    OpenFile,
    ShowMessage,
    OpenSide,
    CloseSide,
    SendInput,
    ReadOutput,
    WaitFor,
}

impl Op {
    /// Those that it needs, and those that it may have.
    pub fn fields(self) -> (&'static [&'static str], &'static [&'static str]) {
        match self {
            Self::SelectChannel => (&["channel_id"], &[]),
            Self::SetTab | Self::RemoveTab => (&["tab"], &[]),
            Self::CreateTab => (&[], &["tab", "canvas"]),
            Self::RenameTab => (&["tab", "name"], &[]),
            Self::AddPane => (&["panel"], &["next_to", "direction", "side", "open_mode"]),
            Self::ReplacePane => (&["pane", "panel"], &["open_mode"]),
            Self::RemovePane | Self::MaximizePane => (&["pane"], &[]),
            Self::RestorePane | Self::CloseSide => (&[], &[]),
            Self::OpenFile => (&["path"], &["line"]),
            Self::ShowMessage => (&["message_id"], &[]),
            Self::OpenSide => (&["view"], &[]),
            Self::SendInput => (&["pane", "text"], &["submit"]),
            Self::ReadOutput => (&["pane"], &["lines"]),
            Self::WaitFor => (&["pane"], &["match", "quiet_ms", "lines"]),
        }
    }

    /// Whether it reads or types.
    pub fn is_terminal(self) -> bool {
        matches!(self, Self::SendInput | Self::ReadOutput | Self::WaitFor)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Panel {
    Chat,
    ChatSide,
    DockerAgent,
    DockerShell,
    HostShell,
    Editor,
    FileTree,
    Git,
    Memory,
    Audit,
    Extensions,
}

impl Panel {
    /// The panel that a pane's id or a panel's name stands for. An id is the name, or the name and a number.
    pub fn of(pane: &str) -> Option<Self> {
        let is_number = |end: &str| (1..10).contains(&end.len()) && end.bytes().all(|c| c.is_ascii_digit());
        let numbered = pane.rsplit_once('-').filter(|(_, end)| is_number(end));
        let panel: Self = serde_json::from_value(numbered.map_or(pane, |(name, _)| name).into()).ok()?;
        (numbered.is_none() || panel.is_terminal() || panel == Self::ChatSide).then_some(panel)
    }

    pub fn is_terminal(self) -> bool {
        matches!(self, Self::DockerAgent | Self::DockerShell | Self::HostShell)
    }

    /// Whether what is typed there stays in a container.
    pub fn is_contained(self) -> bool {
        matches!(self, Self::Chat | Self::ChatSide | Self::DockerAgent | Self::DockerShell)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SideView {
    Learn,
    Explain,
    Shell,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Horizontal,
    Vertical,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Before,
    After,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub op: Op,
    /// For select_channel.
    pub channel_id: Option<String>,
    /// A tab's name, for set_tab, create_tab, rename_tab and remove_tab.
    pub tab: Option<String>,
    /// The new name, for rename_tab.
    pub name: Option<String>,
    /// For create_tab: free tiles in place of splits.
    pub canvas: Option<bool>,
    /// A pane's id from ui_state, a panel type for the first such pane, `side`, or `$n` for step n's pane, counted from 1.
    pub pane: Option<String>,
    /// For add_pane and replace_pane.
    pub panel: Option<Panel>,
    /// For add_pane: a pane, as in `pane`. Without it, the tab's edge.
    pub next_to: Option<String>,
    /// For add_pane: horizontal, the default, is left or right.
    pub direction: Option<Direction>,
    /// For add_pane: before is left or above. The default is after.
    pub side: Option<Side>,
    /// Which conversation a docker-agent or chat-side starts with. The default is fork, a copy of the chat's.
    pub open_mode: Option<OpenMode>,
    /// For open_file: in the channel's folder.
    pub path: Option<String>,
    /// For open_file.
    #[schemars(range(min = 1))]
    pub line: Option<u32>,
    /// For show_message.
    #[schemars(range(min = 1))]
    pub message_id: Option<u64>,
    /// For open_side.
    pub view: Option<SideView>,
    /// For send_input.
    pub text: Option<String>,
    /// For send_input: press Enter, which is the default.
    pub submit: Option<bool>,
    /// For read_output and wait_for: how many of the last lines; 50 by default.
    #[schemars(range(min = 1, max = MAX_LINES))]
    pub lines: Option<u32>,
    /// For wait_for: a regular expression in RE2 syntax, in which ^ and $ match at each line.
    #[serde(rename = "match")]
    pub pattern: Option<String>,
    /// For wait_for without match: how long a silence must be; 2000 by default.
    pub quiet_ms: Option<u32>,
}

impl Step {
    /// A field of another op is refused too, unless it is empty, as some models fill them all in.
    pub fn check(given: &Value) -> Result<Self, String> {
        let own_op = Op::deserialize(&given["op"]);
        let mut plain = given.clone();
        if let (Some(fields), Ok((needed, optional))) = (plain.as_object_mut(), own_op.map(Op::fields)) {
            fields.retain(|name, value| {
                value != "" || needed.contains(&name.as_str()) || optional.contains(&name.as_str())
            });
        }
        let step = Self::deserialize(&plain).map_err(|error| error.to_string())?;
        let ((needed, optional), op) = (step.op.fields(), &given["op"]);
        let is_empty = |value: &Value| value.is_null() || value == "" || value == false || value == 0;
        let is_foreign = |(name, value): &(&String, &Value)| {
            *name != "op" && ![needed, optional].concat().contains(&name.as_str()) && !is_empty(value)
        };
        if let Some(missing) = needed.iter().find(|name| given[name].is_null()) {
            Err(format!("{op} needs `{missing}`"))
        } else if let Some((name, _)) = given.as_object().into_iter().flatten().find(is_foreign) {
            Err(format!("{op} has no `{name}`; its fields are [{}]", [needed, optional].concat().join(", ")))
        } else if optional.contains(&"lines")
            && step.lines.is_some_and(|lines| !(1..=MAX_LINES).contains(&lines))
        {
            Err(format!("`lines` must be from 1 to {MAX_LINES}"))
        } else if step.op == Op::OpenFile && step.line == Some(0)
            || step.op == Op::ShowMessage && step.message_id == Some(0)
        {
            Err("lines and messages are counted from 1".into())
        } else {
            Ok(step)
        }
    }

    /// Without the fields that are null or another op's.
    pub fn own_fields(op: Op, given: &Value) -> Value {
        let (needed, optional) = op.fields();
        let names = ["op"].iter().chain(needed).chain(optional).filter(|name| !given[**name].is_null());
        names.map(|name| (*name, given[*name].clone())).collect()
    }
}

/// Runs steps in the user's Cordon window: tabs, panes, files, and typing into, reading and waiting on contained terminals
/// and chats. It moves what the user sees, so use it when they ask to be shown something. It runs in your own channel
/// unless it starts with select_channel. After send_input, a wait_for in the same call counts only new output.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TypedCommand {
    /// They run in order, until one fails.
    #[schemars(with = "Vec<Step>", length(min = 1))]
    pub steps: Vec<Value>,
    /// A window from ui_state. Without it, the one that the user focused last.
    pub client_id: Option<String>,
    /// As in 90s or 5m. The default is 1m, and the most 10m.
    pub timeout: Option<String>,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn typed_steps() {
        for (step, fault) in [
            (json!({"op": "restore_pane"}), ""),
            (json!({"op": "send_input", "pane": "chat", "text": "", "tab": "", "lines": 0}), ""),
            (json!({"op": "sendinput"}), "unknown variant"),
            (json!({"op": "set_tab"}), "needs `tab`"),
            (json!({"op": "set_tab", "tab": "A", "colour": 1}), "unknown field `colour`"),
            (json!({"op": "set_tab", "tab": "A", "text": "x"}), "has no `text`"),
            (json!({"op": "add_pane", "panel": "kanban"}), "docker-shell"),
            (json!({"op": "read_output", "pane": "chat", "lines": 2001}), "from 1 to 2000"),
            (json!({"op": "wait_for", "pane": "chat", "quiet_ms": -1}), "invalid value"),
            (json!({"op": "open_file", "path": "a", "line": 0}), "counted from 1"),
        ] {
            let said = Step::check(&step).err().unwrap_or_default();
            assert!(said.contains(fault) && said.is_empty() == fault.is_empty(), "{step}: {said}");
        }
    }

    #[test]
    fn the_schema_is_flat() {
        let schema =
            json!(crate::tool::Tool::taking::<TypedCommand>("ui_run", Default::default()).input_schema);
        assert!(
            ["$ref", "null", "anyOf", "oneOf"].iter().all(|word| !schema.to_string().contains(word)),
            "{schema}"
        );
        let fields = &schema["properties"]["steps"]["items"]["properties"];
        assert_eq!(
            (&fields["lines"]["maximum"], &fields["view"]["enum"][0]),
            (&json!(2000), &json!("learn"))
        );
    }

    #[test]
    fn panes_and_their_panels() {
        for (pane, panel) in [
            ("chat", Some(Panel::Chat)),
            ("chat-side-12", Some(Panel::ChatSide)),
            ("host-shell-0", Some(Panel::HostShell)),
            ("chat-1", None),
            ("docker-shell-", None),
            ("docker-shell-1-2", None),
            ("Docker-Shell", None),
        ] {
            assert_eq!(Panel::of(pane), panel, "{pane}");
        }
    }
}
