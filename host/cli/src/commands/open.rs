use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use cordon_home::files::find_program;
use cordon_protocol::channel::{Channel, NewChannel};
use cordon_protocol::window::{Link, NewLink};

use super::owner;
use crate::{example, output};

/// Those that can show a page as an application's window.
const APP_BROWSERS: [&str; 8] = [
    "google-chrome",
    "google-chrome-stable",
    "chromium",
    "chromium-browser",
    "brave-browser",
    "microsoft-edge",
    "microsoft-edge-stable",
    "vivaldi",
];
const MAC_BROWSERS: [&str; 5] = ["Google Chrome", "Chromium", "Brave Browser", "Microsoft Edge", "Vivaldi"];

/// A browser that can't start says so within this time.
const START: Duration = Duration::from_millis(1500);

const REMEDY: &str = "\n  get a link to open yourself with: cordon open --print-url";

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
    let (client, folder) = (owner()?, std::path::absolute(dir.clone().unwrap_or(".".into()))?);
    // In the home folder, the window opens on the channel that it showed last.
    let channel = match dir.is_some() || cordon_home::project::find(&folder, &client.home().user).is_some() {
        true => Some(client.send::<Channel>(
            "POST",
            "/api/channels",
            &NewChannel { dir_path: Some(folder), ..NewChannel::default() },
        )?),
        false => None,
    };
    let request = NewLink { channel_id: channel.as_ref().map(|own| own.channel_id), is_launched: !print_url };
    let Link { url } = client.send("POST", "/api/window/links", &request)?;
    if print_url {
        return output::print(url);
    }
    launch(&url)?;
    output::note(
        channel.map_or("opened the window".into(), |own| format!("opened {} ({})", own.name, own.channel_id)),
    );
    Ok(())
}

fn launch(url: &str) -> Result<()> {
    let is_mac = cfg!(target_os = "macos");
    let has_display = ["DISPLAY", "WAYLAND_DISPLAY"]
        .iter()
        .any(|name| std::env::var_os(name).is_some_and(|own| !own.is_empty()));
    ensure!(is_mac || has_display, "there is no display to open a window on{REMEDY}");
    let mut bundles = MAC_BROWSERS
        .iter()
        .map(|name| PathBuf::from(format!("/Applications/{name}.app/Contents/MacOS/{name}")));
    let app =
        APP_BROWSERS.into_iter().find_map(find_program).or_else(|| bundles.find(|program| program.is_file()));
    let (program, argument) = match app {
        Some(browser) => (browser, format!("--app={url}")),
        None => (
            find_program(if is_mac { "open" } else { "xdg-open" })
                .with_context(|| format!("no browser was found{REMEDY}"))?,
            url.into(),
        ),
    };
    let mut command = Command::new(&program);
    command.arg(argument).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    let (mut browser, start) = (
        command.spawn().with_context(|| format!("can't start {}{REMEDY}", program.display()))?,
        Instant::now(),
    );
    while start.elapsed() < START {
        if let Some(status) = browser.try_wait()? {
            ensure!(status.success(), "{} didn't open the window ({status}){REMEDY}", program.display());
            break;
        }
        std::thread::sleep(START / 50);
    }
    Ok(())
}
