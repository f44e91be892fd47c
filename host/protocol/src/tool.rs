//! Tools and their results, in MCP's shapes.

use std::sync::Arc;

use cordon_policy::ToolName;
use schemars::JsonSchema;
use schemars::transform::{RecursiveTransform, Transform};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Object;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tool {
    pub name: ToolName,
    pub description: String,
    pub input_schema: Arc<Object>,
    pub annotations: Hints,
    /// What an MCP server says of its tool besides, such as its `title` and `outputSchema`.
    #[serde(flatten)]
    pub other: Object,
}

impl Tool {
    /// One of Cordon's own tools, whose arguments are a `T` and whose description is that type's doc comment.
    pub fn taking<T: JsonSchema>(name: &str, annotations: Hints) -> Self {
        let settings = schemars::generate::SchemaSettings::draft2020_12()
            .with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
        let mut schema = settings.into_generator().into_root_schema_for::<T>();
        schema.remove("title");
        let description = schema.remove("description").unwrap_or_default();
        schema.ensure_object().entry("properties").or_insert(Object::new().into());
        Self {
            name: name.parse().expect("it is a valid name"),
            description: description.as_str().unwrap_or_default().replace('\n', " "),
            input_schema: Arc::new(std::mem::take(schema.ensure_object())),
            annotations,
            other: Object::new(),
        }
        .simplified()
    }

    /// The same tool with no formats or nulls in its schema, since some assistants refuse those.
    pub fn simplified(self) -> Self {
        let simplify = |schema: &mut schemars::Schema| {
            schema.remove("format");
            if schema.get("default") == Some(&Value::Null) {
                schema.remove("default");
            }
            for key in ["type", "enum"] {
                if let Some(Value::Array(choices)) = schema.get_mut(key) {
                    choices.retain(|choice| !choice.is_null() && choice != "null");
                }
            }
            if let Some(only) = schema.get("type").and_then(|kinds| kinds.get(0)).cloned() {
                schema.insert("type".into(), only);
            }
        };
        let mut schema = schemars::Schema::from(Object::clone(&self.input_schema));
        RecursiveTransform(simplify).transform(&mut schema);
        Self { input_schema: Arc::new(std::mem::take(schema.ensure_object())), ..self }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Hints {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_only_hint: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub destructive_hint: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idempotent_hint: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_world_hint: Option<bool>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolResult {
    pub content: Vec<Content>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub structured_content: Option<Value>,
    pub is_error: bool,
    /// What the sandbox refused during the call, each with its remedy.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refusals: Vec<String>,
}

impl ToolResult {
    pub fn text(text: impl Into<String>) -> Self {
        Self { content: vec![Content::Text { text: text.into() }], ..Self::default() }
    }

    pub fn error(text: impl Into<String>) -> Self {
        Self { is_error: true, ..Self::text(text) }
    }
}

/// Binary data is in base64.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Content {
    Text {
        text: String,
    },
    Image {
        data: String,
        mime_type: String,
    },
    Audio {
        data: String,
        mime_type: String,
    },
    Resource {
        resource: Resource,
    },
    /// An MCP server's block of another type, such as a link to a resource.
    #[serde(untagged)]
    Other(Object),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    pub uri: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mime_type: Option<String>,
    #[serde(flatten)]
    pub body: ResourceBody,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ResourceBody {
    Text(String),
    Blob(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Progress {
    pub done: f64,
    pub total: Option<f64>,
    pub message: Option<String>,
}
