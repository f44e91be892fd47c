use std::path::PathBuf;

use anyhow::Result;
use cordon_policy::Capability;
use cordon_protocol::channel::{Channel, ChannelChange, ChannelId, NewChannel};

use crate::connect::owner;
use crate::help::example;
use crate::output::{self, Format};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the channels, each with its threads
    #[command(after_help = example!("cordon channel list --json"))]
    List(Format),
    /// Make a folder's channel, or a thread in one, and print its id
    #[command(after_help = example!("cordon channel new ~/code/app", "cordon channel new --parent ch-1 --worktree --name fix-login"))]
    New {
        /// A folder of the project; the current one by default
        #[arg(conflicts_with = "parent")]
        dir: Option<PathBuf>,
        /// Make a thread in this channel
        #[arg(long, value_name = "ID")]
        parent: Option<ChannelId>,
        /// Make a thread with a git worktree of its own, on the branch of its name
        #[arg(long)]
        worktree: bool,
        /// The name that the sidebar shows
        #[arg(long)]
        name: Option<String>,
        /// The assistant for its chat and its agent panes; the first that is installed by default
        #[arg(long)]
        assistant: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Remove a channel or thread with its chats, terminals and worktrees; its folder and all branches stay
    #[command(after_help = example!("cordon channel remove ch-2"))]
    Remove {
        id: ChannelId,
        /// Also remove a worktree whose changes aren't committed
        #[arg(long)]
        force: bool,
    },
    /// Let its containers reach more: read:PATH, write:PATH, net:HOST, net-private:HOST, web or packages
    #[command(after_help = example!("cordon channel grant ch-1 packages net:github.com read:~/code/library"))]
    Grant(Grants),
    /// Take grants back, and close the containers that have them
    #[command(after_help = example!("cordon channel revoke ch-1 net:github.com"))]
    Revoke(Grants),
}

#[derive(clap::Args)]
pub struct Grants {
    id: ChannelId,
    #[arg(required = true, value_name = "CAP")]
    capabilities: Vec<Capability>,
}

pub fn run(command: Command) -> Result<()> {
    let client = owner()?;
    let create = |new: NewChannel| client.send::<Channel>("POST", "/api/channels", &new);
    let change = |id: ChannelId, change: ChannelChange, effect: &str| {
        let channel: Channel = client.send("PATCH", &format!("/api/channels/{id}"), &change)?;
        let grants = Some(grants_of(&channel)).filter(|grants| !grants.is_empty());
        output::note(format!("{} has {}; {effect}", channel.name, grants.unwrap_or("no grants".into())));
        Ok(())
    };
    match command {
        Command::List(format) => {
            format.report(&client.get::<Vec<Channel>>("/api/channels")?, |all| listing(all))
        }
        Command::New { dir, parent, worktree, name, assistant, format } => {
            let dir_path =
                parent.is_none().then(|| std::path::absolute(dir.unwrap_or(".".into()))).transpose()?;
            let mut new = NewChannel { dir_path, parent_id: parent, name, worktree, assistant };
            if worktree && parent.is_none() {
                let channel = create(NewChannel { dir_path: new.dir_path.take(), ..NewChannel::default() })?;
                new.parent_id = Some(channel.channel_id);
            }
            format.report(&create(new)?, |channel| channel.channel_id.to_string())
        }
        Command::Remove { id, force } => {
            client.delete::<()>(&format!("/api/channels/{id}?force={force}"))?;
            output::note(format!("removed {id}"));
            Ok(())
        }
        Command::Grant(Grants { id, capabilities: grant }) => {
            let effect = "that holds for its next chat turn and for new terminals";
            change(id, ChannelChange { grant, ..ChannelChange::default() }, effect)
        }
        Command::Revoke(Grants { id, capabilities: revoke }) => {
            let effect = "containers that had more were closed";
            change(id, ChannelChange { revoke, ..ChannelChange::default() }, effect)
        }
    }
}

fn grants_of(channel: &Channel) -> String {
    channel.grants.iter().map(Capability::to_string).collect::<Vec<_>>().join(" ")
}

fn listing(all: &[Channel]) -> String {
    if all.is_empty() {
        output::note("there are no channels\n  make one, in a project's folder, with: cordon open");
    }
    let mut sorted: Vec<_> = all.iter().collect();
    sorted.sort_by_key(|channel| (channel.parent_id.unwrap_or(channel.channel_id), channel.channel_id));
    let row = |channel: &Channel| {
        let state = match (channel.agent_waiting, channel.agent_running) {
            (true, _) => "waiting",
            (_, true) => "working",
            _ => "",
        };
        let name = format!("{}{}", if channel.parent_id.is_some() { "  " } else { "" }, channel.name);
        let branch = channel.branch.clone().unwrap_or_default();
        let folder = channel.dir_path.display().to_string();
        [channel.channel_id.to_string(), name, branch, folder, state.into(), grants_of(channel)]
    };
    output::table("", sorted.into_iter().map(row))
}
