//! `cordon ext new` and `build`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use cordon_authoring::Language;
use cordon_authoring::template::{self, Kind};
use cordon_catalog::pack::{self, Packed};
use cordon_home::files;
use cordon_policy::{ExtensionName, text};

use crate::connect::toolchains;
use crate::help::example;
use crate::output;

/// Start an extension of your own
#[derive(clap::Args)]
#[command(after_help = example!("cordon ext new notes --lang python", "cordon ext new careful --lang ts --kind hook"))]
pub struct New {
    dir: PathBuf,
    #[arg(long, value_parser = one_of(Language::ALL, Language::name))]
    lang: Language,
    /// A skill is a tool with instructions for the model
    #[arg(long, default_value = "tool", value_parser = one_of(Kind::ALL, Kind::name))]
    kind: Kind,
    /// The extension's name [default: the folder's]
    #[arg(long)]
    name: Option<ExtensionName>,
}

/// Build your own extension and pack it with its cordon.toml, or pack a skill's folder
#[derive(clap::Args)]
#[command(after_help = example!("cordon ext build", "cordon ext build ./notes -o notes.wasm"))]
pub struct Build {
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Where to write it [default: DIR/NAME.wasm]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Build nothing, and pack this component, which was built another way
    #[arg(long, value_name = "FILE")]
    component: Option<PathBuf>,
}

fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    all: [T; N],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.map(name))
        .map(move |typed| all.into_iter().find(|one| name(*one) == typed).expect("it is one of them"))
}

pub fn new(New { dir, lang, kind, name }: New) -> Result<()> {
    let folder = files::resolve(&std::path::absolute(&dir)?);
    let folder_name =
        folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase().replace(['.', ' '], "-");
    let of_folder = || folder_name.parse().map_err(|why| anyhow!("{why}\n  choose one with --name"));
    let name = name.map_or_else(of_folder, Ok)?;
    template::create(&folder, &name, lang, kind)?;
    let dir = text::shell_word(&dir.to_string_lossy()).to_string();
    output::note(format!(
        "Made {name}. Next:\n  cd {dir}\n  cordon ext build\n  cordon ext install {name}.wasm"
    ));
    Ok(())
}

pub fn build(Build { dir, output, component }: Build) -> Result<()> {
    let packed = component.map_or_else(|| from_source(&dir), |component| pack::pack(&dir, &component))?;
    let file = output.unwrap_or_else(|| usual_file(&dir, &packed));
    files::replace(&file, &packed.file, 0o644)?;
    let path = file.to_str().context("the path is not UTF-8")?;
    let name = &packed.manifest.name;
    output::note(format!("Built {name}. Install it with: cordon ext install {}", text::shell_word(path)));
    output::print(path)
}

pub fn usual_file(folder: &Path, packed: &Packed) -> PathBuf {
    folder.join(format!("{}.wasm", packed.manifest.name))
}

pub fn from_source(folder: &Path) -> Result<Packed> {
    let packed = cordon_authoring::build(folder, &toolchains()?)?;
    if !packed.left_out.is_empty() {
        let paths = text::line(&packed.left_out.join(", "), 400);
        output::note(format!("note: the package leaves out .env files and those that git ignores: {paths}"));
    }
    Ok(packed)
}
