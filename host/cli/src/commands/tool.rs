use std::io::{self, IsTerminal, Read};

use anyhow::{Context, Result, bail};
use cordon_policy::{Principal, ToolName};
use cordon_protocol::Object;
use cordon_protocol::tool::{Content, ResourceBody, Tool, ToolResult};

use crate::help::example;
use crate::install::describe;
use crate::output::{self, Format};

/// Call a tool as an agent would, with its arguments as JSON on standard input
#[derive(clap::Args)]
#[command(after_help = example!(r#"echo '{"pattern": "TODO"}' | cordon tool search_text"#, "cordon tool --list"))]
pub struct Args {
    #[arg(required_unless_present = "list", value_parser = |name: &str| name.replace('-', "_").parse::<ToolName>())]
    name: Option<ToolName>,
    /// List the tools instead
    #[arg(long, conflicts_with = "name")]
    list: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> Result<()> {
    let client = crate::connect::client(Principal::Agent)?;
    let Some(name) = args.name else {
        let tools: Vec<Tool> = client.get("/api/tools")?;
        return args.format.report(&tools, |tools| describe::tools("", tools));
    };
    let arguments = read_arguments()?;
    let call = || client.send::<ToolResult>("POST", &format!("/api/tools/{name}"), &arguments);
    let result = output::with_progress(format!("calling {name}"), call)?;
    let text = result.content.iter().map(in_words).collect::<Vec<_>>().join("\n");
    if args.format.json || !result.is_error {
        args.format.report(&result, |_| text.clone())?;
    }
    if result.is_error {
        bail!([text].into_iter().chain(result.refusals).collect::<Vec<_>>().join("\n"));
    }
    output::notes(&result.refusals);
    Ok(())
}

/// A terminal, or input with nothing in it, means no arguments.
fn read_arguments() -> Result<Object> {
    let mut bytes = Vec::new();
    if !io::stdin().is_terminal() {
        io::stdin().read_to_end(&mut bytes)?;
    }
    let parse = || match cordon_home::files::decode_text(&bytes)?.trim() {
        "" => Ok(Object::new()),
        json => anyhow::Ok(serde_json::from_str(json)?),
    };
    parse().context(r#"the arguments must be a JSON object such as {"name": "value"}"#)
}

fn in_words(content: &Content) -> String {
    match content {
        Content::Text { text } => text.clone(),
        Content::Image { mime_type, .. } | Content::Audio { mime_type, .. } => {
            format!("[{mime_type}; --json gives its data]")
        }
        Content::Other(fields) => match fields.get("uri").and_then(|uri| uri.as_str()) {
            Some(uri) => format!("[{uri}]"),
            None => serde_json::Value::from(fields.clone()).to_string(),
        },
        Content::Resource { resource } => match &resource.body {
            ResourceBody::Text(text) => text.clone(),
            ResourceBody::Blob(_) => format!("[{}; --json gives its data]", resource.uri),
        },
    }
}
