//! The steps that read or type. The window only says which pane, and the step is the one that the caller sent.

use std::collections::HashMap;
use std::time::Duration;

use cordon_channels::SIDE;
use cordon_panes::Workspace;
use cordon_policy::text;
use cordon_protocol::audit::Kind;
use cordon_protocol::channel::ChannelId;
use cordon_protocol::ui::{Op, Panel, SideView, Step, StepResult};
use cordon_protocol::{Error, ErrorCode};
use serde_json::Value;

use crate::chats::{Conversation, Terms};
use crate::checks::{self, forbidden};
use crate::{Bridge, Result, Sender};

const DEFAULT_LINES: u32 = 50;
const DEFAULT_QUIET_MS: u32 = 2000;

/// For one step, and for all of a command's. The window sends every result back in one frame, of up to 8MiB.
const MAX_OUTPUT: usize = 512 << 10;
const MAX_ALL_OUTPUT: usize = 3 << 20;

/// A channel and one of its panes, with the view if that is the side.
type PaneAddress = (ChannelId, String, Option<SideView>);

/// What one command has done so far.
pub struct Stage<'a> {
    bridge: &'a Bridge,
    sender: &'a Sender,
    /// Each remembers what this command sent to it.
    targets: HashMap<String, Target>,
    /// The target, pane and lines of the step that runs.
    current: Option<(String, String, usize)>,
    /// Of the outputs so far, as JSON.
    size: usize,
}

enum Target {
    Terminal(Workspace),
    Conversation(Conversation),
}

impl Target {
    async fn read(&self, lines: usize) -> Result<String> {
        let mut text = match self {
            Self::Terminal(workspace) => workspace.read(lines).await?,
            Self::Conversation(conversation) => conversation.read(lines)?,
        };
        Ok(text.split_off(text.ceil_char_boundary(text.len().saturating_sub(MAX_OUTPUT))))
    }
}

impl<'a> Stage<'a> {
    pub fn new(bridge: &'a Bridge, sender: &'a Sender) -> Self {
        Self { bridge, sender, targets: HashMap::new(), current: None, size: 0 }
    }

    pub async fn perform(
        &mut self,
        given: &Value,
        channel: ChannelId,
        pane: String,
        view: Option<SideView>,
    ) -> StepResult {
        let op = given["op"].as_str().unwrap_or_default().into();
        let performed = self.attempt(given, (channel, pane.clone(), view)).await;
        self.current = None;
        match performed {
            Ok(result) => StepResult { op, ok: true, pane: Some(pane), ..result },
            Err(error) => {
                if error.code == ErrorCode::Forbidden {
                    self.bridge.record(self.sender, Kind::Refusal, text::line(&error.message, 300));
                }
                StepResult { op, error: Some(error.message), ..StepResult::default() }
            }
        }
    }

    /// What the pane of a step that was cut short shows.
    pub async fn unfinished(&self) -> StepResult {
        let Some((key, pane, lines)) = &self.current else { return StepResult::default() };
        StepResult {
            pane: Some(pane.clone()),
            output: self.targets[key].read(*lines).await.ok(),
            ..StepResult::default()
        }
    }

    async fn attempt(&mut self, given: &Value, address: PaneAddress) -> Result<StepResult> {
        let (channels, sender, (channel, pane, _)) = (&self.bridge.channels, self.sender, &address);
        let op = checks::op_of(given)
            .filter(|op| op.is_terminal())
            .ok_or_else(|| Error::invalid("the window must run that step itself"))?;
        let step =
            Step::check(&Step::own_fields(op, given)).map_err(|why| Error::invalid(text::line(&why, 300)))?;
        if !sender.reaches(&channels.place_of(*channel)?.1) || sender.extension.is_some() {
            return Err(forbidden(format!("{channel} is out of this caller's reach")));
        }
        let (key, lines) = (format!("{address:?}"), step.lines.unwrap_or(DEFAULT_LINES) as usize);
        let found = match (self.find(&address).await?, self.targets.remove(&key)) {
            (Target::Terminal(now), Some(Target::Terminal(earlier))) if now.is_same(&earlier) => {
                Target::Terminal(earlier)
            }
            (Target::Conversation(_), Some(earlier @ Target::Conversation(_))) => earlier,
            (now, _) => now,
        };
        let target = self.targets.entry(key.clone()).or_insert(found);
        self.current = Some((key, pane.clone(), lines));
        let note = |did: String| {
            self.bridge.record(sender, Kind::Pane, format!("{did} {pane} in {channel}, through the window"))
        };

        // A wait that is cut short gives the text too.
        (op != Op::SendInput).then(|| note("read".into()));

        let (mut result, pattern) =
            (StepResult::default(), step.pattern.as_deref().filter(|own| !own.is_empty()));
        let (quiet_ms, submit) =
            (u64::from(step.quiet_ms.unwrap_or(DEFAULT_QUIET_MS)), step.submit.unwrap_or(true));
        match (op, &mut *target, step.text.unwrap_or_default()) {
            (Op::SendInput, Target::Terminal(workspace), text) => {
                let is_agent = Panel::of(pane) == Some(Panel::DockerAgent);
                if let Some(age) = channels.age_of(*channel, pane).filter(|_| is_agent) {
                    workspace.await_start(age).await?;
                }
                workspace.send(&text, submit, is_agent).await?;
                note(format!("typed {} bytes{} into", text.len(), if submit { " and Enter" } else { "" }));
                return Ok(result);
            }
            (Op::SendInput, Target::Conversation(conversation), text) => {
                let size = text.len();
                conversation.send(text, submit, sender.caller.principal.as_str())?;
                note(format!("queued {size} bytes in"));
                return Ok(result);
            }
            (Op::WaitFor, Target::Terminal(workspace), _) => {
                let awaited = workspace.wait(pattern, quiet_ms, lines).await?;
                (result.matched, result.ended) = (pattern.map(|_| awaited.matched), awaited.ended);
            }
            (Op::WaitFor, Target::Conversation(conversation), _) => {
                let compiled = pattern.map(cordon_panes::compile_pattern).transpose()?;
                conversation
                    .wait(Terms { pattern: compiled, quiet: Duration::from_millis(quiet_ms), lines })
                    .await?;
                result.matched = pattern.map(|_| true);
            }
            (_, Target::Terminal(workspace), _) => result.ended = workspace.has_ended().await?,
            (_, Target::Conversation(_), _) => {}
        }
        result.output = Some(target.read(lines).await?);
        self.size += Value::from(result.output.as_deref()).to_string().len();
        if self.size > MAX_ALL_OUTPUT {
            return Err(Error::invalid(
                "a command's outputs may have 3MiB in all\n  ask for fewer `lines`, or send the rest as another command",
            ));
        }
        Ok(result)
    }

    async fn find(&self, (channel, pane, view): &PaneAddress) -> Result<Target> {
        let channels = &self.bridge.channels;
        let conversation = match (Panel::of(pane), view.filter(|_| pane == SIDE)) {
            (Some(Panel::Chat), _) => Conversation::chat(channels.clone(), *channel),
            (Some(Panel::ChatSide), _) => {
                let closed = || Error::not_found(format!("{pane} has closed"));
                Conversation::chat(channels.clone(), channels.side_chat(*channel, pane).ok_or_else(closed)?)
            }
            (_, Some(SideView::Learn)) => Conversation::learn(channels.clone(), *channel)?,
            (_, Some(SideView::Explain)) => Conversation::explain(channels.clone(), *channel),
            _ if checks::is_contained(pane) => {
                let workspace = channels.terminal(*channel, pane).await?.workspace();
                return workspace.map(Target::Terminal).ok_or_else(|| forbidden(checks::not_contained(pane)));
            }
            _ => return Err(forbidden(checks::not_contained(pane))),
        };
        Ok(Target::Conversation(conversation))
    }
}
