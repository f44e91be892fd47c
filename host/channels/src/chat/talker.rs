//! One chat's task. It takes the queue's messages in turn, and keeps the assistant's program between them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use cordon_assistants::Assistant;
use cordon_assistants::chat::{Begin, Dialogue, Step};
use cordon_policy::text;
use cordon_protocol::Error;
use cordon_protocol::channel::ChannelId;
use cordon_protocol::chat::{Author, Message, Mode, Status};
use cordon_protocol::window::Event;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;
use uuid::Uuid;

use super::program::{Doors, Heard, Program};
use super::recorder::Recorder;
use super::{Activity, Chat, Order};
use crate::roster::{Kind, Session};
use crate::{Channels, Result};
use cordon_workspace::AGENT_FOLDER;
use cordon_workspace::inside::Start;

/// A program takes hundreds of megabytes, and its end is what has its conversation remembered.
const IDLE: Duration = Duration::from_secs(600);

/// How long a turn gets to end once it is interrupted. After that its program is ended.
const STOP_PATIENCE: Duration = Duration::from_secs(5);

type Orders = mpsc::UnboundedReceiver<(Order, oneshot::Sender<Result<()>>)>;

pub struct Talker {
    channels: Arc<Channels>,
    id: ChannelId,
    activity: Arc<Mutex<Activity>>,
    doors: Arc<Doors>,
    recorder: Recorder,
    speaker: Option<Speaker>,
    turn: Option<Turn>,
    /// When the program is ended.
    deadline: Option<Instant>,
}

struct Speaker {
    program: Program,
    dialogue: Box<dyn Dialogue>,
    assistant: &'static dyn Assistant,
    mode: Mode,
    container: Uuid,
}

struct Turn {
    prompt: Message,
    /// Whether the program has been given the prompt.
    has_begun: bool,
    is_stopping: bool,
}

async fn until(time: Option<Instant>) {
    match time {
        Some(time) => tokio::time::sleep_until(time).await,
        None => std::future::pending().await,
    }
}

async fn hear(speaker: &mut Option<Speaker>) -> Heard {
    match speaker {
        Some(speaker) => speaker.program.hear().await,
        None => std::future::pending().await,
    }
}

/// Returns when the turn is stopped or the chat removed. Nothing else can be done while a turn starts.
async fn until_stopped(orders: &mut Orders) {
    while let Some((order, done)) = orders.recv().await {
        match order {
            Order::Stop => return drop(done.send(Ok(()))),
            _ => drop(done.send(Err(busy()))),
        }
    }
}

fn busy() -> Error {
    Error::conflict("a turn is running\n  stop it, or wait for its end")
}

impl Talker {
    pub fn new(channels: Arc<Channels>, id: ChannelId, chat: &Chat) -> Self {
        let activity = Arc::clone(&chat.activity);
        let doors = Arc::clone(&chat.doors);
        let recorder = Recorder::new(channels.clone(), id);
        Self { channels, id, activity, doors, recorder, speaker: None, turn: None, deadline: None }
    }

    pub async fn run(mut self, mut orders: Orders) {
        while !orders.is_closed() {
            if let Err(error) = self.advance(&mut orders).await {
                self.speaker = None;
                // Only the database can fail here.
                if self.end_turn(Err(error.message)).is_err() {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            }
            self.publish();
        }
    }

    fn publish(&self) {
        let now = Activity { is_running: self.turn.is_some(), is_waiting: self.recorder.is_waiting() };
        if std::mem::replace(&mut *self.activity.lock(), now) != now {
            self.channels.emit(Event::Channels);
        }
    }

    async fn advance(&mut self, orders: &mut Orders) -> Result<()> {
        if self.turn.is_none() {
            self.take_turn()?;
        }
        if let Some(prompt) =
            self.turn.as_ref().filter(|turn| !turn.has_begun).map(|turn| turn.prompt.clone())
        {
            return tokio::select! {
                begun = self.begin(prompt) => begun,
                () = until_stopped(orders) => {
                    self.turn.iter_mut().for_each(|turn| turn.is_stopping = true);
                    self.end_turn(Ok(()))
                }
            };
        }
        tokio::select! {
            order = orders.recv() => {
                if let Some((order, done)) = order {
                    let obeyed = self.obey(order).await;
                    self.publish();
                    let _ = done.send(obeyed);
                }
                Ok(())
            }
            heard = hear(&mut self.speaker) => match heard {
                Heard::Line(line) => self.tell(|dialogue| dialogue.hear(line)),
                Heard::End(why) => {
                    let title = self.speaker.take().map_or("", |speaker| speaker.assistant.title());
                    self.end_turn(Err(format!("{title} ended in mid-turn: {why}")))
                }
            },
            () = until(self.recorder.due) => self.recorder.flush(),
            () = until(self.deadline) => {
                // A program that was interrupted has had its time.
                self.speaker = self.speaker.take().filter(|_| self.turn.is_none());
                self.dismiss().await;
                self.end_turn(Ok(()))
            }
        }
    }

    fn take_turn(&mut self) -> Result<()> {
        let mut activity = self.activity.lock();
        let Some((queued_as, prompt)) = self.channels.store.begin_turn(self.id)? else { return Ok(()) };
        activity.is_running = true;
        drop(activity);
        self.recorder.end(true)?;
        (self.recorder.turn, self.deadline) = (prompt.id, None);
        self.channels.emit(Event::Unqueued { channel_id: self.id, id: queued_as });
        self.channels.emit(Event::Message { channel_id: self.id, message: Box::new(prompt.clone()) });
        self.channels.emit(Event::Channels);
        self.turn = Some(Turn { prompt, has_begun: false, is_stopping: false });
        Ok(())
    }

    async fn begin(&mut self, prompt: Message) -> Result<()> {
        let channels = self.channels.clone();
        let record = self.channels.record(self.id)?;
        let place = channels.place_of(self.id)?.0;
        if record.kind == Kind::Learn {
            let reply = channels.learn(place, self.id, &prompt).await?;
            self.recorder.write(Author::Assistant, String::new(), &reply)?;
            return self.end_turn(Ok(()));
        }
        let is_other_running = |other| other != self.id && channels.is_marked_running(other);
        let is_shared = channels.chats_in(place).into_iter().any(is_other_running);
        let container = channels.chat_container(place, is_shared).await?;
        let assistant = channels.required_assistant(place)?;
        let mode = record.mode;
        let fits = |running: &Speaker| running.container == container.lifetime && running.mode == mode;
        if !self.speaker.as_ref().is_some_and(fits) {
            self.dismiss().await;
            let begin = match record.session.filter(|session| session.assistant == assistant.name()) {
                Some(Session { id, is_borrowed: true, .. }) => Begin::Fork(id),
                Some(Session { id, .. }) => Begin::Resume(id),
                None => Begin::Fresh,
            };
            let dialogue = assistant.dialogue(begin, mode, &record.project.checkout.to_string_lossy());
            let start = Start {
                command: [vec![assistant.name().into()], dialogue.arguments()].concat(),
                variables: dialogue.variables(),
            };
            let folder = channels.services.panes.folder_of(&container.key).join(AGENT_FOLDER);
            let program = tokio::select! {
                program = self.doors.start(container.lifetime, &folder, &start) => program?,
                said = channels.await_end(container.lifetime) => {
                    let said = text::line(&said?, 500);
                    let remedy = "an image in `container.image` needs the libraries that `cordon` has here";
                    return Err(Error::conflict(format!("the chat's container has ended: {said}\n  {remedy}")));
                }
            };
            self.speaker =
                Some(Speaker { program, dialogue, assistant, mode, container: container.lifetime });
        }
        self.turn.iter_mut().for_each(|turn| turn.has_begun = true);
        self.tell(|dialogue| dialogue.prompt(&prompt.text))
    }

    async fn dismiss(&mut self) {
        if let Some(speaker) = self.speaker.take() {
            speaker.program.end().await;
        }
    }

    async fn obey(&mut self, order: Order) -> Result<()> {
        match order {
            Order::LookAtQueue => Ok(()),
            Order::Answer(message, answer) => {
                let (card, approves_plan) = self.recorder.answer(message, &answer)?;
                if approves_plan && self.channels.record(self.id)?.mode == Mode::Plan {
                    self.channels.update(self.id, |record| record.mode = Mode::Ask)?;
                }
                self.tell(|dialogue| dialogue.answer(&card, &answer))
            }
            Order::Stop => match self.turn.as_mut().filter(|turn| !turn.is_stopping) {
                Some(turn) => {
                    (turn.is_stopping, self.deadline) = (true, Some(Instant::now() + STOP_PATIENCE));
                    self.tell(|dialogue| dialogue.interrupt())
                }
                None => Ok(()),
            },
            Order::Restart if self.turn.is_some() => Err(busy()),
            Order::Restart => {
                self.dismiss().await;
                self.recorder.end(false)?;
                self.set_session(None)?;
                self.recorder.notice(Status::Done, "A new conversation begins here.")
            }
        }
    }

    fn set_session(&self, session: Option<Session>) -> Result<()> {
        if self.channels.record(self.id)?.session == session {
            return Ok(());
        }
        self.channels.update(self.id, |record| record.session = session)
    }

    /// Passes something to the dialogue, and takes the steps that it answers with.
    fn tell(&mut self, what: impl FnOnce(&mut dyn Dialogue) -> Vec<Step>) -> Result<()> {
        let Some(Speaker { dialogue, assistant, .. }) = &mut self.speaker else { return Ok(()) };
        let assistant = assistant.name();
        let mut steps = VecDeque::from(what(&mut **dialogue));
        while let Some(step) = steps.pop_front() {
            match step {
                Step::Send(line) => self.speaker.iter().for_each(|speaker| speaker.program.send(&line)),
                // The id later becomes an argument of the assistant's program.
                Step::Session(id) if id.len() > 500 || id.starts_with('-') || !text::is_plain(&id) => {}
                Step::Session(id) => {
                    self.set_session(Some(Session { assistant: assistant.into(), id, is_borrowed: false }))?
                }
                Step::SessionLost => return self.start_afresh(),
                Step::Text { id, more } => self.recorder.write(Author::Assistant, id, &more)?,
                Step::Thought { id, more } => self.recorder.write(Author::Thinking, id, &more)?,
                Step::Tool { id, title, input, output, status } => {
                    self.recorder.tool(id, [title, input, output], status)?
                }
                Step::Card { id, card } => {
                    let refusal = self.recorder.ask(id.clone(), card)?;
                    if let Some((refusal, speaker)) = refusal.zip(self.speaker.as_mut()) {
                        steps.extend(speaker.dialogue.answer(&id, &refusal));
                    }
                }
                Step::Withdrawn { id } => self.recorder.withdraw(&id)?,
                Step::TurnEnded(outcome) => {
                    // A failed program is ended, since it may have read its login or settings only as it started.
                    self.speaker = self.speaker.take().filter(|_| outcome.is_ok());
                    self.end_turn(outcome)?;
                }
            }
        }
        Ok(())
    }

    fn start_afresh(&mut self) -> Result<()> {
        self.speaker = None;
        if self.channels.record(self.id)?.session.is_none() {
            return self.end_turn(Err("the assistant could not begin a conversation".into()));
        }
        self.set_session(None)?;
        self.turn.iter_mut().for_each(|turn| turn.has_begun = false);
        self.recorder
            .notice(Status::Done, "The assistant no longer has this conversation, so a new one begins here.")
    }

    fn end_turn(&mut self, outcome: Result<(), String>) -> Result<()> {
        self.deadline = self.speaker.as_ref().map(|_| Instant::now() + IDLE);
        let turn = self.turn.take();
        self.recorder.end(outcome.is_ok() && turn.as_ref().is_none_or(|turn| !turn.is_stopping))?;
        let Some(Turn { mut prompt, is_stopping, .. }) = turn else { return Ok(()) };
        prompt.status = match outcome {
            _ if is_stopping => Status::Stopped,
            Ok(()) => Status::Done,
            Err(why) => self.recorder.notice(Status::Failed, &why).map(|()| Status::Failed)?,
        };
        self.channels.post(self.id, &mut prompt)
    }
}
