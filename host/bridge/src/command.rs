//! One command, from its checks to its end.

use std::time::Duration;

use cordon_policy::text;
use cordon_protocol::Error;
use cordon_protocol::audit::Kind;
use cordon_protocol::channel::ChannelId;
use cordon_protocol::ui::{Command, Op, Ran, Step, StepResult, TypedCommand};
use cordon_protocol::window::{FromWindow, ToWindow};
use serde_json::{Value, json};

use crate::checks::{self, forbidden, op_of};
use crate::hub::Line;
use crate::stage::Stage;
use crate::{Bridge, Result, Sender};

/// For a look at the pane that a command was waiting on when its time ran out.
const LAST_LOOK: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// A step may have failed.
    Answered,
    TimedOut,
    Disconnected,
}

/// How far the window has got.
#[derive(Default)]
struct Progress {
    results: Vec<StepResult>,
    /// Whether the step after those was let go.
    is_in_step: bool,
    error: Option<String>,
}

impl Bridge {
    /// Dropping the future cancels the command.
    pub async fn run(
        &self,
        sender: &Sender,
        Command { client_id, timeout, mut steps }: Command,
    ) -> Result<(Ending, Ran)> {
        checks::shape(&steps)?;
        let note = |error: &Error| self.record(sender, Kind::Refusal, format!("a window command: {error}"));
        self.check_scope(sender, &mut steps).inspect_err(note)?;
        let timeout = checks::timeout(timeout.as_deref())?;
        let mut line = self.line_to(client_id.as_deref().filter(|id| !id.is_empty()), || {
            checks::panes(&steps).inspect_err(note)
        })?;

        let (timeout_ms, restricted) = (timeout.as_millis() as u64, sender.extension.is_some());
        line.send(ToWindow::Command { id: line.id.clone(), steps: steps.clone(), timeout_ms, restricted });
        let (mut stage, mut progress) = (Stage::new(self, sender), Progress::default());
        let followed =
            tokio::time::timeout(timeout, follow(&mut line, &steps, &mut stage, &mut progress)).await;
        let client_id = std::mem::take(&mut line.client_id);
        drop(line);

        let Progress { mut results, is_in_step, error } = progress;
        let (ending, why) = match followed {
            Ok(Some(())) => return Ok((Ending::Answered, Ran { client_id, results, error })),
            Ok(None) => (Ending::Disconnected, "the window closed".to_owned()),
            Err(_) => {
                (Ending::TimedOut, format!("the command timed out after {timeout:?} and was cancelled"))
            }
        };
        let error = Some(format!("{why}, with {} of its {} steps done", results.len(), steps.len()));
        if let Some(step) = steps.get(results.len()).filter(|_| is_in_step) {
            let unfinished = tokio::time::timeout(LAST_LOOK, stage.unfinished()).await.unwrap_or_default();
            results.push(StepResult {
                op: step["op"].as_str().unwrap_or_default().into(),
                error: Some(why),
                ..unfinished
            });
        }
        Ok((ending, Ran { client_id, results, error }))
    }

    /// With every field checked first. Without a leading `select_channel`, it runs in the sender's own channel.
    pub async fn run_typed(
        &self,
        sender: &Sender,
        TypedCommand { steps, client_id, timeout }: TypedCommand,
    ) -> Result<Ran> {
        let checked = steps.iter().zip(1..).map(|(given, number)| match Step::check(given) {
            Ok(step) => Ok(Step::own_fields(step.op, given)),
            Err(why) => Err(Error::invalid(format!("step {number}: {}", text::line(&why, 600)))),
        });
        let mut steps = checked.collect::<Result<Vec<_>>>()?;
        checks::shape(&steps)?;
        if op_of(&steps[0]) != Some(Op::SelectChannel) {
            let held =
                sender.credential.as_deref().and_then(|credential| self.channels.channel_holding(credential));
            match held.or_else(|| self.channels.channel_of(sender.caller.project.as_ref()?)) {
                Some(channel) => {
                    steps.iter_mut().for_each(checks::shift_references);
                    steps.insert(0, json!({ "op": Op::SelectChannel, "channel_id": channel }));
                }
                None if sender.is_owner() => {}
                None => {
                    return Err(Error::not_found(
                        "this project has no channel\n  the user makes one, in its folder, with: cordon open",
                    ));
                }
            }
        }
        Ok(self.run(sender, Command { client_id, timeout, steps }).await?.1)
    }

    /// Also turns a side chat's id into its channel's.
    fn check_scope(&self, sender: &Sender, steps: &mut [Value]) -> Result<()> {
        if !sender.is_owner() && op_of(&steps[0]) != Some(Op::SelectChannel) {
            return Err(forbidden(
                "an agent's command must start with a select_channel of a channel in its project".into(),
            ));
        }
        for step in steps.iter_mut().filter(|step| op_of(step) == Some(Op::SelectChannel)) {
            let given = step["channel_id"].as_str().unwrap_or_default();
            let place = given.parse::<ChannelId>().ok().and_then(|id| self.channels.place_of(id).ok());
            match place.filter(|(_, project)| sender.reaches(project)) {
                Some((id, _)) => step["channel_id"] = id.to_string().into(),
                None if sender.is_owner() => {}
                None => {
                    return Err(forbidden(format!(
                        "`{}` is not a channel or thread of this project",
                        text::line(given, 40)
                    )));
                }
            }
        }
        if sender.extension.is_some() { checks::for_extension(steps) } else { Ok(()) }
    }
}

/// None if the window leaves.
async fn follow(
    line: &mut Line<'_>,
    steps: &[Value],
    stage: &mut Stage<'_>,
    progress: &mut Progress,
) -> Option<()> {
    let mut message = line.inbox.recv().await?;
    loop {
        match message {
            FromWindow::Step { id, results } => {
                (progress.results, progress.is_in_step) = (results, true);
                line.send(ToWindow::Go { id });
            }
            FromWindow::Delegate { id, step, channel_id, pane, view } => {
                let performing =
                    stage.perform(steps.get(step).unwrap_or(&Value::Null), channel_id, pane, view);
                tokio::select! {
                    result = performing => line.send(ToWindow::Done { id, result }),
                    // The pane or the window has closed.
                    next = line.inbox.recv() => {
                        message = next?;
                        continue;
                    }
                }
            }
            FromWindow::Result { results, error, .. } => {
                (progress.results, progress.error) = (results, error.filter(|error| !error.is_empty()));
                return Some(());
            }
            FromWindow::Hello { .. } | FromWindow::State { .. } => {}
        }
        message = line.inbox.recv().await?;
    }
}
