//! Installing skills. Sources are fetched here and not by the daemon, since git needs this shell's credentials.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use cordon_client::Client;
use cordon_config::ConfigFile;
use cordon_extensions::pack::pack_skill;
use cordon_policy::{ExtensionName, text};
use cordon_protocol::extension::{Extension, StageRequest, Staged};
use cordon_protocol::skill::Provider;
use cordon_protocol::{Error, ErrorCode};
use cordon_setup::library::Library;
use cordon_skills::discover::{self, Found};
use cordon_skills::source::{Fetched, Source};

use crate::commands::{Format, consent, describe, ext, owner, setup};
use crate::{example, output};

/// Install skills, after scanning them and showing what they ask for. Their scripts run only in a container
#[derive(clap::Args)]
#[command(after_help = example!("cordon skill install anthropics/skills --skill pdf", "cordon skill install ./my-skill"))]
pub struct Install {
    /// OWNER/REPOSITORY[#REF], a git URL, a GitHub page, NAME[@VERSION] on ClawHub, a folder, a .wasm file or oci://…
    source: String,
    /// Take the source for a GitHub repository
    #[arg(long)]
    github: bool,
    /// Take the source for a name on ClawHub
    #[arg(long, alias = "clawdhub", conflicts_with = "github")]
    clawhub: bool,
    /// Of several in the source, this one, by its name or folder
    #[arg(long = "skill", value_name = "NAME")]
    skills: Vec<String>,
    /// Every skill in the source
    #[arg(long, conflicts_with_all = ["skills", "name"])]
    all: bool,
    /// Install it under this name
    #[arg(long)]
    name: Option<ExtensionName>,
    #[command(flatten)]
    terms: Terms,
}

#[derive(clap::Args)]
pub struct Terms {
    #[command(flatten)]
    answers: consent::Answers,
    /// Skip the scan and the question, and grant what is asked for. Scripts still run only in a container
    #[arg(long, conflicts_with = "no_grants")]
    pub yolo: bool,
    #[command(flatten)]
    format: Format,
}

/// A skill on its way in, with what was said of it while it was packed.
pub struct Packed {
    pub request: StageRequest,
    pub notes: Vec<String>,
}

impl From<StageRequest> for Packed {
    fn from(request: StageRequest) -> Self {
        Self { request, notes: Vec::new() }
    }
}

pub fn install(args: Install) -> Result<()> {
    let (client, folder) = (owner()?, std::env::current_dir().unwrap_or_default());
    let scratch = tempfile::Builder::new().prefix("cordon-skill-").tempdir()?;
    let failed = || format!("can't install {}", text::line(&args.source, 200));
    let packed = if args.source.ends_with(".wasm")
        || ["bundled:", "oci://"].iter().any(|start| args.source.starts_with(start))
    {
        vec![StageRequest { name: args.name.clone(), ..ext::install::request_for(&args.source)? }.into()]
    } else {
        let provider = args.github.then_some(Provider::Github).or(args.clawhub.then_some(Provider::Clawhub));
        let fetched =
            fetch(&Source::parse(&args.source, provider, &folder).with_context(failed)?, scratch.path())
                .with_context(failed)?;
        let found =
            discover::find(fetched.contents.as_ref(), &fetched.source.path, &fetched.source.top_name())
                .with_context(failed)?;
        let chosen = choose(found, &args).with_context(failed)?;
        ensure!(
            args.name.is_none() || chosen.len() == 1,
            "--name is for one skill, and {} were chosen",
            chosen.len()
        );
        pack(
            &client,
            &fetched,
            chosen.into_iter().map(|one| (args.name.clone(), one)).collect(),
            scratch.path(),
        )
        .with_context(failed)?
    };
    let (staged, left_out) = stage(&client, packed, args.terms.yolo, args.all)?;
    // Before the question, at which Ctrl-C would leave it behind.
    drop(scratch);
    if let Some(other) = staged.iter().find(|one| one.extension.skill.is_none()) {
        consent::discard(&client, &staged);
        bail!(
            "{} has no skill in it\n  install it with: cordon ext install {}",
            other.extension.name,
            text::shell_word(&args.source)
        );
    }
    finish(&client, &staged, args.terms, "Installed")?;
    ensure!(left_out.is_empty(), "these were not installed:\n{}", left_out.join("\n"));
    Ok(())
}

pub fn fetch(source: &Source, scratch: &Path) -> Result<Fetched> {
    let fetched = output::with_progress(format!("fetching {}", source.top_name()), || {
        source.fetch(scratch, &cordon_extensions::get)
    })?;
    fetched.warnings.iter().for_each(|warning| output::note(format!("warning: {warning}")));
    Ok(fetched)
}

fn choose(found: Vec<Found>, args: &Install) -> Result<Vec<Found>> {
    ensure!(!found.is_empty(), "it has no SKILL.md");
    if !args.skills.is_empty() {
        let place = |name: &String| {
            let by = |key: fn(&Found) -> &str| {
                found.iter().position(|one| key(one).eq_ignore_ascii_case(name.trim_matches('/')))
            };
            by(|one| &one.skill.name)
                .or(by(|one| &one.path))
                .or(by(|one| cordon_skills::tree::name_of(&one.path)))
                .ok_or_else(|| {
                    let close = text::did_you_mean(name, found.iter().map(|one| one.skill.name.as_str()));
                    anyhow!("it has no skill `{}`{close}\n{}", text::line(name, 80), listing(&found))
                })
        };
        let places = args.skills.iter().map(place).collect::<Result<Vec<_>>>()?;
        return Ok(found
            .into_iter()
            .enumerate()
            .filter(|(at, _)| places.contains(at))
            .map(|(_, one)| one)
            .collect());
    }
    let (usual, strays): (Vec<_>, Vec<_>) = found.into_iter().partition(|one| one.stray.is_none());
    for Found { path, stray, .. } in strays {
        let path = text::line(&path, 200);
        output::note(format!(
            "note: {path} is skipped, as {}; ask for it with --skill {}",
            stray.unwrap_or_default(),
            text::shell_word(&path)
        ));
    }
    if args.all || usual.len() == 1 {
        return Ok(usual);
    }
    ensure!(
        output::can_ask(),
        "it has {} skills:\n{}  choose with --skill NAME, or take them all with --all",
        usual.len(),
        listing(&usual)
    );
    output::note(listing(&usual));
    let answer = output::ask("Which? [numbers or names, or all]")?;
    let words: Vec<&str> = answer.split([' ', ',']).filter(|word| !word.is_empty()).collect();
    let names = |word: &str, at: usize, one: &Found| {
        word == "all" || word == (at + 1).to_string() || word == one.skill.name
    };
    let unknown = words.iter().find(|word| !usual.iter().enumerate().any(|(at, one)| names(word, at, one)));
    ensure!(
        !words.is_empty() && unknown.is_none(),
        "nothing was installed, since `{}` is not in the list",
        unknown.unwrap_or(&"")
    );
    Ok(usual
        .into_iter()
        .enumerate()
        .filter(|(at, one)| words.iter().any(|word| names(word, *at, one)))
        .map(|(_, one)| one)
        .collect())
}

fn listing(found: &[Found]) -> String {
    let row = |(at, one): (usize, &Found)| {
        vec![(at + 1).to_string(), one.skill.name.clone(), text::line(&one.skill.description, 70)]
    };
    output::table("  ", &found.iter().enumerate().map(row).collect::<Vec<_>>())
}

pub fn pack(
    client: &Client,
    fetched: &Fetched,
    chosen: Vec<(Option<ExtensionName>, Found)>,
    scratch: &Path,
) -> Result<Vec<Packed>> {
    let folders: Vec<&str> = chosen.iter().map(|(_, one)| one.path.as_str()).collect();
    let gathered = discover::gather(fetched.contents.as_ref(), &folders)?;
    let pack_one =
        |((name, found), (files, left_out)): ((Option<ExtensionName>, Found), (_, Vec<String>))| {
            let own = found.skill.name.parse().ok().or(name.clone());
            let own = own.with_context(|| {
                format!("the skill at ./{} has no usable name\n  give it one with --name", found.path)
            })?;
            let name = name.unwrap_or(own.clone());
            let file = tempfile::Builder::new().suffix(".wasm").disable_cleanup(true).tempfile_in(scratch)?;
            std::fs::write(file.path(), pack_skill(own, &files)?.component)
                .with_context(|| format!("can't write {}", file.path().display()))?;
            let (source, pin) =
                (file.path().to_string_lossy().into(), Some(fetched.pin(&found.path, client.home())));
            let request = StageRequest { source, name: Some(name), pin, ..StageRequest::default() };
            Ok(Packed { request, notes: [found.skill.notes, left_out].concat() })
        };
    chosen.into_iter().zip(gathered).map(pack_one).collect()
}

/// Any fault stops them all. With `pass_over_clashes` one whose name is taken doesn't, and is given as a message.
pub fn stage(
    client: &Client,
    packed: Vec<Packed>,
    skip_scan: bool,
    pass_over_clashes: bool,
) -> Result<(Vec<Staged>, Vec<String>)> {
    let commands = Library::load_commands(client.home(), &ConfigFile::read(client.home())?.config);
    let (requests, notes): (Vec<_>, Vec<_>) =
        packed.into_iter().map(|one| (StageRequest { skip_scan, ..one.request }, one.notes)).unzip();
    let send = || client.send::<Vec<Result<Staged, Error>>>("POST", "/api/staged/batch", &requests);
    let (mut staged, mut unwanted, mut clashes, mut faults) =
        (Vec::<Staged>::new(), Vec::new(), Vec::new(), Vec::new());
    for (answer, notes) in output::with_progress("scanning".into(), send)?.into_iter().zip(notes) {
        let answer = answer.and_then(|one| {
            let name = &one.extension.name;
            let is_command = one.extension.skill.is_some() && commands.iter().any(|command| command.enabled && command.loaded.is_ok() && command.name == name.as_str());
            let clash = match is_command {
                true => format!("`{name}` is a command's name\n  choose another with --name, or first run: cordon commands disable {name}"),
                false if staged.iter().any(|other| other.extension.name == *name) => format!("two of them are named `{name}`\n  install one with --name"),
                false => return Ok(one),
            };
            unwanted.push(one);
            Err(Error::conflict(clash))
        });
        match answer {
            Ok(mut one) => {
                one.review.iter_mut().for_each(|review| drop(review.notes.splice(..0, notes.clone())));
                staged.push(one);
            }
            Err(error) if error.code == ErrorCode::Conflict && pass_over_clashes => {
                clashes.push(error.message)
            }
            Err(error) => faults.push(error.message),
        }
    }
    consent::discard(client, &unwanted);
    if !faults.is_empty() {
        consent::discard(client, &staged);
        bail!(
            "{}{}",
            faults.join("\n"),
            if requests.len() > 1 {
                "\n  nothing was installed; leave that one out by naming the others with --skill"
            } else {
                ""
            }
        );
    }
    Ok((staged, clashes))
}

pub fn finish(
    client: &Client,
    staged: &[Staged],
    Terms { answers, yolo, format }: Terms,
    done: &str,
) -> Result<()> {
    if staged.is_empty() {
        return format.report(&staged, |_| String::new());
    }
    let requests =
        consent::obtain(staged, answers.with_yes(yolo)).inspect_err(|_| consent::discard(client, staged))?;
    let installed: Vec<Extension> = client.send("POST", "/api/installs", &requests)?;
    for extension in &installed {
        output::note(format!("{done} {}, with: {}", extension.name, describe::grants(extension)));
        extension.notes.iter().for_each(|note| output::note(format!("note: {note}")));
    }
    std::thread::scope(|scope| {
        scope.spawn(|| super::prepare_scripts(&installed));
        setup::follow_extensions(client);
    });
    format.report(&installed.iter().map(super::entry).collect::<Vec<_>>(), |_| String::new())
}
