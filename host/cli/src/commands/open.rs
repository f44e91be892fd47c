use std::path::PathBuf;

use anyhow::{Result, anyhow};
use cordon_protocol::channel::{Channel, NewChannel};
use cordon_protocol::window::{Link, NewLink};

use super::browser;
use crate::connect::owner;
use crate::help::example;
use crate::output;

/// Open the window on a folder's channel, which is made if need be
#[derive(clap::Args)]
#[command(after_help = example!("cordon open", "cordon open ~/code/app --print-url"))]
pub struct Args {
    /// A folder of the project; the current one by default
    dir: Option<PathBuf>,
    /// Print the link that signs a browser in, once and within five minutes, and open nothing
    #[arg(long)]
    print_url: bool,
}

pub fn run(Args { dir, print_url }: Args) -> Result<()> {
    let client = owner()?;
    let folder = std::path::absolute(dir.clone().unwrap_or(".".into()))?;
    // In the home folder, the window opens on the channel that it showed last.
    let has_channel = dir.is_some() || cordon_home::project::find(&folder, &client.home().user).is_some();
    let new = NewChannel { dir_path: Some(folder), ..NewChannel::default() };
    let channel = has_channel.then(|| client.send::<Channel>("POST", "/api/channels", &new)).transpose()?;
    let request =
        NewLink { channel_id: channel.as_ref().map(|channel| channel.channel_id), is_launched: !print_url };
    let Link { url } = client.send("POST", "/api/window/links", &request)?;
    if print_url {
        return output::print(url);
    }
    browser::open_app(&url)
        .map_err(|error| anyhow!("{error:#}\n  get a link to open yourself with: cordon open --print-url"))?;
    let opened = channel.map(|channel| format!("{} ({})", channel.name, channel.channel_id));
    output::note(format!("opened {}", opened.as_deref().unwrap_or("the window")));
    Ok(())
}
