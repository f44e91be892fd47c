//! Runs a step of an install, such as a package's install scripts, in a container.

use std::sync::Arc;

use anyhow::{Result, bail};
use cordon_catalog::BuildStep;
use cordon_container::{Bind, CatchUp, Ending, Files, Job, Lifetime, Network, Streams};
use cordon_policy::{Gate, Limit, Limits, text};
use cordon_protocol::server::TREE;
use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

use crate::run::Scripts;
use crate::toolchain;

/// A compiler needs this much time and memory for the largest addons.
const LIMITS: [(Limit, u64); 2] = [(Limit::Time, 15 * 60_000), (Limit::Memory, 8 << 30)];

/// A step that prints more finds its output closed.
const MAX_OUTPUT: u64 = 32 << 20;
const LAST_WORDS: usize = 12;

impl Scripts {
    /// Gives what the step printed.
    pub async fn build_contained(&self, step: BuildStep<'_>) -> Result<String> {
        let has_system_folders = self.containers.has_system_folders().await?;
        let shown = if has_system_folders { toolchain::binds(&step.programs) } else { Vec::new() };
        self.build_with(step, shown).await
    }

    /// As [`Self::build_contained`], with these folders in the place of the step's programs.
    pub(crate) async fn build_with(&self, step: BuildStep<'_>, shown: Vec<Bind>) -> Result<String> {
        let containers = &self.containers;
        let home = containers.scratch()?;
        let refusals = Arc::new(Mutex::new(Vec::new()));
        let heard = Arc::clone(&refusals);
        let refused = Arc::new(move |refusal: cordon_policy::Refusal| {
            let words = refusal.to_string().lines().next().unwrap_or_default().to_owned();
            let mut heard = heard.lock();
            if heard.len() < LAST_WORDS && !heard.contains(&words) {
                heard.push(words.clone());
            }
            words
        });
        let job = Job {
            command: step.command,
            variables: [toolchain::variables(&shown), step.variables].concat(),
            directory: TREE.into(),
            home: home.0.clone(),
            files: Files::Direct(vec![Bind { from: step.tree.into(), at: TREE.into(), writable: true }]),
            network: Network {
                gate: Gate::new(step.name, step.grants),
                secrets: Default::default(),
                daemon_port: self.daemon_port,
                refused,
            },
            limits: Limits::default().with_defaults(&LIMITS),
            lifetime: Lifetime::Run,
            binds: shown,
            stop: Default::default(),
        };
        let (input, _) = std::io::pipe()?;
        let (from_job, output) = std::io::pipe()?;
        let (errors_from_job, errors) = std::io::pipe()?;
        let streams = Streams { input: input.into(), output: output.into(), errors: errors.into() };
        let catch_up = CatchUp::default();
        let (ending, output, errors) = tokio::join!(
            containers.run(job, streams, &catch_up, || {}),
            read_all(from_job),
            read_all(errors_from_job)
        );
        let failure = match ending? {
            Ending::Exited(0) => return output,
            Ending::Exited(code) | Ending::NotApplied { code, .. } => format!("it exited with status {code}"),
            Ending::Stopped(limit) => format!("it passed its {limit} limit"),
        };
        let errors = errors?;
        let is_stack_frame =
            |line: &str| line.trim_start_matches("npm error").trim_start().starts_with("at ");
        let mut lines: Vec<&str> =
            errors.lines().filter(|line| !line.trim().is_empty() && !is_stack_frame(line)).collect();
        lines.drain(..lines.len().saturating_sub(LAST_WORDS));
        let refusals = refusals.lock();
        let said = lines.into_iter().chain(refusals.iter().map(String::as_str));
        bail!("{failure}:{}", said.map(|line| format!("\n    {}", text::line(line, 300))).collect::<String>())
    }
}

async fn read_all(from: std::io::PipeReader) -> Result<String> {
    let mut bytes = Vec::new();
    pipe::Receiver::from_owned_fd(from.into())?.take(MAX_OUTPUT).read_to_end(&mut bytes).await?;
    Ok(String::from_utf8_lossy(&bytes).into())
}
