//! A model behind an assistant's command.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cordon_assistants::Assistant;
use cordon_assistants::plain::{Installation, Run};
use cordon_assistants::setup::Site;
use cordon_config::{Config, Document, Syntax};
use cordon_home::files;
use serde_json::Value;

use crate::{Inference, Question, process};

/// It shows as nothing, and is taken out of answers.
const JOINER: char = '\u{2060}';

pub struct Prepared {
    assistant: &'static dyn Assistant,
    program: PathBuf,
    run: Run,
}

pub fn model_of<'a>(assistant: &dyn Assistant, config: &'a Config) -> Option<&'a str> {
    let named = config.providers.get(assistant.name()).and_then(|own| own.summarization_model.as_deref());
    named.or(assistant.descriptor().cheap_model).filter(|model| !["auto", ""].contains(model))
}

impl Inference {
    pub(crate) async fn prepare(
        &self,
        assistant: &'static dyn Assistant,
        config: &Config,
    ) -> Result<Prepared> {
        let program = files::find_program(assistant.name()).context("it is not on the daemon's PATH")?;
        let moved = std::env::var_os(assistant.descriptor().folder_variable)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute());
        let mut run = assistant.plain_run(&Installation {
            site: &Site { user: self.home.user.clone(), moved },
            program: &program,
            read: &read_settings,
        })?;
        run.arguments.extend(
            model_of(assistant, config).into_iter().flat_map(|model| ["--model".into(), model.into()]),
        );
        if run.container.is_some() {
            self.containers.check().await.context("it keeps some tools, so it runs only in a container")?;
        }
        Ok(Prepared { assistant, program, run })
    }

    pub(crate) async fn run(
        &self,
        Prepared { assistant, program, run }: Prepared,
        question: &Question,
    ) -> Result<String> {
        let input = as_input(question);
        let ended = match &run.container {
            Some(contained) => self.run_contained(assistant.name(), &run, contained, input).await?,
            None => {
                // Always the same, since assistants keep a record of each folder that they have run in.
                let folder = self.home.cache.join("inference/empty");
                files::create_private_folder(&folder)?;
                let ended = process::run(&program, &run.arguments, &run.variables, &folder, input).await?;
                if let Some(arguments) = assistant.tidy(&ended.output) {
                    let _ = process::run(&program, &arguments, &[], &folder, String::new()).await;
                }
                ended
            }
        };
        match assistant.answer(&ended.output) {
            Ok(answer) if ended.is_success => Ok(answer),
            Err(why) if !why.is_empty() => bail!(why),
            _ => bail!("{}", ended.last_words()),
        }
    }
}

fn read_settings(path: &Path) -> Result<Value> {
    let is_toml = path.extension().is_some_and(|extension| extension == "toml");
    Ok(Document::read(path, if is_toml { Syntax::Toml } else { Syntax::LooseJson })?.value)
}

/// Assistants run a command for a leading `/` or `!`, and attach the file that follows an `@`, even with no tools.
fn as_input(Question { prompt, system }: &Question) -> String {
    let whole = match system {
        Some(system) => format!("Instructions:\n{system}\n\nRequest:\n{prompt}"),
        None => format!("Request:\n{prompt}"),
    };
    let (mut input, mut before) = (String::with_capacity(whole.len()), ' ');
    for c in whole.chars() {
        if c == '@' && !before.is_ascii_alphanumeric() {
            input.extend([JOINER, '@', JOINER]);
        } else {
            input.push(c);
        }
        before = c;
    }
    input
}
