//! An assistant in a container, with nothing of the host's but its program, its login and a way to its model.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use cordon_assistants::plain::{Contained, Run};
use cordon_container::{Bind, CatchUp, Ending, Files, HOME, Job, Lifetime, PROGRAMS, Streams};
use cordon_egress::proxy::Network;
use cordon_home::files;
use cordon_policy::{Capability, Destination, Gate, Limits};
use tokio::net::unix::pipe::{Receiver, Sender};

use crate::Inference;
use crate::process::{self, Ended};

impl Inference {
    pub(crate) async fn run_contained(
        &self,
        name: &str,
        run: &Run,
        contained: &Contained,
        input: String,
    ) -> Result<Ended> {
        let Contained {
            program,
            settings: (settings_path, settings),
            instructions: (instructions_path, instructions),
            login: (login, login_path),
            urls,
            keys,
        } = contained;
        let scratch = self.containers.scratch()?;
        let (home, empty) = (scratch.0.join("home"), scratch.0.join("empty"));
        for folder in [&empty, &home, &home.join(settings_path.parent().unwrap_or(settings_path))] {
            files::create_private_folder(folder)?;
        }
        std::fs::write(home.join(settings_path), toml::to_string(settings)?)?;
        std::fs::write(home.join(instructions_path), instructions)?;
        let mut binds = vec![
            Bind { from: program.clone(), at: Path::new(PROGRAMS).join(name), writable: false },
            Bind { from: empty, at: "/cordon/empty".into(), writable: false },
        ];
        // A copy would not do: renewing a login makes the old one void.
        if login.is_file() {
            binds.push(Bind {
                from: files::resolve(login),
                at: Path::new(HOME).join(login_path),
                writable: true,
            });
        }
        let passed = keys.iter().filter_map(|key| Some((key.clone(), std::env::var(key).ok()?)));
        let job = Job {
            command: [name.to_owned()].into_iter().chain(run.arguments.clone()).collect(),
            variables: run.variables.iter().cloned().chain(passed).collect(),
            directory: "/cordon/empty".into(),
            home,
            limits: Limits::highest(),
            network: Network {
                gate: Gate::new(name.parse()?, urls.iter().map(|url| reaching(url)).collect::<Result<_>>()?),
                secrets: Default::default(),
                daemon_port: self.daemon_port,
                refused: Arc::new(|_| "only the model's host can be reached from here".into()),
            },
            files: Files::Direct(binds),
            lifetime: Lifetime::Run,
            binds: Vec::new(),
            stop: Default::default(),
        };
        let [(stdin, to), (output, stdout), (errors, stderr)] =
            [std::io::pipe()?, std::io::pipe()?, std::io::pipe()?];
        let streams = Streams { input: stdin.into(), output: stdout.into(), errors: stderr.into() };
        let exit = async {
            let ending = self.containers.run(job, streams, &CatchUp::default(), || {}).await?;
            Ok(ending == Ending::Exited(0))
        };
        let (output, errors) =
            (Receiver::from_owned_fd(output.into())?, Receiver::from_owned_fd(errors.into())?);
        process::talk(exit, input, Sender::from_owned_fd(to.into())?, output, errors).await
    }
}

fn reaching(url: &str) -> Result<Capability> {
    let destination =
        url.parse().ok().and_then(|url| Destination::of(&url)).context("its model's URL is malformed")?;
    Ok(format!("net-private:{destination}").parse()?)
}
