use anyhow::{Result, ensure};
use cordon_policy::{ExtensionName, text};
use cordon_protocol::install::{Choice, STAGE_SKILLS_ROUTE, SkillsRequest};
use cordon_protocol::skill::Provider;

use crate::connect::owner;
use crate::help::example;
use crate::install::consent::Terms;
use crate::install::{describe, flow};
use crate::output::{self, Format};

/// Install skills, after scanning them and showing what they ask for. Their scripts run only in a container
#[derive(clap::Args)]
#[command(after_help = example!("cordon skill install anthropics/skills --skill pdf", "cordon skill install ./my-skill"))]
pub struct Install {
    /// OWNER/REPOSITORY[#REF], a git URL, a GitHub or GitLab page, [@OWNER/]NAME[@VERSION] on ClawHub, a folder, a .wasm file or oci://…
    source: String,
    /// Take the source for a GitHub repository
    #[arg(long)]
    github: bool,
    /// Take the source for a name on ClawHub
    #[arg(long, conflicts_with = "github")]
    clawhub: bool,
    /// Of several in the source, this one, by its name or folder
    #[arg(long = "skill", value_name = "NAME")]
    skills: Vec<String>,
    /// Every skill in the source. One that is stopped or broken is left out, and named
    #[arg(long, conflicts_with_all = ["skills", "name"])]
    all: bool,
    /// Install it under this name
    #[arg(long)]
    name: Option<ExtensionName>,
    #[command(flatten)]
    terms: Terms,
    #[command(flatten)]
    format: Format,
}

pub fn install(args: Install) -> Result<()> {
    let client = owner()?;
    let doing = format!("fetching and scanning {}", text::line(&args.source, 80));
    let mut request = SkillsRequest {
        credentials: flow::credentials([args.source.as_str()]),
        source: args.source,
        directory: std::env::current_dir().unwrap_or_default().to_string_lossy().as_ref().into(),
        provider: args.github.then_some(Provider::Github).or(args.clawhub.then_some(Provider::Clawhub)),
        skills: args.skills,
        all: args.all,
        name: args.name,
        skip_scan: args.terms.yolo,
        offer_choice: output::can_ask(),
        download: None,
    };
    let mut proposal = flow::propose(&client, &doing, STAGE_SKILLS_ROUTE, &request)?;
    if let Some(Choice { download, skills }) = proposal.choice {
        request.skills = flow::choose(&skills)?;
        request.download = Some(download);
        proposal = flow::propose(&client, &doing, STAGE_SKILLS_ROUTE, &request)?;
    }
    let installed = flow::install(&client, &proposal.staged, args.terms.answers(), "Installed")?;
    args.format.report(&installed.iter().map(describe::skill).collect::<Vec<_>>(), |_| String::new())?;
    ensure!(proposal.failures.is_empty(), "these were not installed:\n{}", proposal.failures.join("\n"));
    Ok(())
}
