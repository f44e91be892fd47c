//! The `tools` interface, for the functions that `export!` names.

use std::sync::Once;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::__private::bindings::exports::cordon::ext::tools::{self, Content};
use crate::IntoOutput;

type Returned = Result<Vec<Content>, String>;

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub hints: &'static str,
    pub schema: fn() -> String,
    pub call: fn(&str) -> Returned,
}

pub trait Toolbox {
    const TOOLS: &[Tool];
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NoArguments {}

impl<T: Toolbox> tools::Guest for T {
    fn list_tools() -> Vec<tools::Tool> {
        let listed = |tool: &Tool| tools::Tool {
            name: tool.name.into(),
            description: tool.description.into(),
            input_schema: (tool.schema)(),
            hints: tool.hints.into(),
        };
        T::TOOLS.iter().map(listed).collect()
    }

    fn call_tool(name: String, arguments: String) -> Returned {
        let tool = T::TOOLS.iter().find(|tool| tool.name == name).ok_or("there is no such tool")?;
        enter_project();
        (tool.call)(&arguments)
    }
}

/// The C library starts in `/`, whatever the host says.
pub fn enter_project() {
    static ENTERED: Once = Once::new();
    ENTERED.call_once(|| drop(wasip2::cli::environment::initial_cwd().map(std::env::set_current_dir)));
}

pub fn schema<A: JsonSchema>() -> String {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<A>();
    // The name of a Rust type tells a model nothing.
    schema.remove("title");
    schema.to_value().to_string()
}

pub fn invoke<A: DeserializeOwned, R: IntoOutput>(arguments: &str, run: impl FnOnce(A) -> R) -> Returned {
    let arguments = serde_json::from_str(arguments).map_err(|error| format!("invalid arguments: {error}"))?;
    Ok(run(arguments).into_output()?.0)
}
