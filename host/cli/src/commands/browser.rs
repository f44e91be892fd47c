//! Starts the user's browser.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use cordon_home::files::find_program;

/// The browsers that can show a page as an application's window.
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

pub fn has_display() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    cfg!(target_os = "macos") || is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")
}

/// Opens the URL as an application's window if a browser can, and otherwise as a page.
pub fn open_app(url: &str) -> Result<()> {
    ensure!(has_display(), "there is no display to open a window on");
    match app_browser() {
        Some(browser) => start(&browser, format!("--app={url}").as_ref()),
        None => start(&opener()?, url.as_ref()),
    }
}

pub fn open_file(path: &Path) -> Result<()> {
    open(path.as_ref())
}

/// The system's opener starts other programs for other kinds of URL, so it is given none.
pub fn open_page(url: &str) -> Result<()> {
    ensure!(url.starts_with("https://") || url.starts_with("http://"), "only a web page is opened");
    open(url.as_ref())
}

fn open(target: &OsStr) -> Result<()> {
    start(&opener().or_else(|error| app_browser().ok_or(error))?, target)
}

fn app_browser() -> Option<PathBuf> {
    let bundle = |name| PathBuf::from(format!("/Applications/{name}.app/Contents/MacOS/{name}"));
    let mut bundles = MAC_BROWSERS.into_iter().map(bundle);
    APP_BROWSERS.into_iter().find_map(find_program).or_else(|| bundles.find(|program| program.is_file()))
}

fn opener() -> Result<PathBuf> {
    find_program(if cfg!(target_os = "macos") { "open" } else { "xdg-open" }).context("no browser was found")
}

fn start(program: &Path, argument: &OsStr) -> Result<()> {
    let mut command = Command::new(program);
    command.arg(argument).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    let mut browser = command.spawn().with_context(|| format!("can't start {}", program.display()))?;
    let start = Instant::now();
    while start.elapsed() < START {
        if let Some(status) = browser.try_wait()? {
            ensure!(status.success(), "{} didn't open the window ({status})", program.display());
            break;
        }
        std::thread::sleep(START / 50);
    }
    Ok(())
}
