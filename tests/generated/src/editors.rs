//! The JSON Schemas with which an editor checks `config.json` and `cordon.toml`.

use cordon_config::Config;
use cordon_protocol::manifest::Manifest;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use crate::{assert_current, forbid_null};

fn schema_of<T: JsonSchema>(title: &str) -> Value {
    let mut settings = SchemaSettings::draft07().with_transform(RecursiveTransform(tighten));
    settings.inline_subschemas = true;
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    schema["title"] = title.into();
    schema
}

/// Has an editor point out unknown keys, and offer only the defaults of single settings.
fn tighten(schema: &mut Schema) {
    schema.remove("format");
    if schema.get("default").is_some_and(Value::is_object) {
        schema.remove("default");
    }
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.values_mut().filter(|own| own.get("default") != Some(&Value::Null)).for_each(forbid_null);
        schema.insert("additionalProperties".into(), false.into());
    }
}

fn assert_schema(name: &str, schema: &Value) {
    assert_current(&format!("guests/content/system/schemas/{name}.json"), &format!("{schema:#}\n"));
}

#[test]
fn the_manifest_schema_is_current() {
    assert_schema("manifest", &schema_of::<Manifest>("An extension's cordon.toml"));
}

#[test]
fn the_config_schema_is_current() {
    let mut schema = schema_of::<Config>("Cordon's config.json");
    let keys = &mut schema["properties"];
    // Cordon writes these two, and never reads them.
    keys["$schema"] = json!({ "type": "string" });
    keys["version"] = json!({ "description": "The Cordon that made the file.", "type": "string" });

    // `cordon-config` knows no assistant's name.
    let mut names = cordon_assistants::ALL.map(|assistant| assistant.name()).to_vec();
    let provider = std::mem::replace(&mut keys["providers"]["additionalProperties"], false.into());
    keys["providers"]["properties"] = names.iter().map(|name| (*name, provider.clone())).collect();
    names.insert(0, "auto");
    keys["inference"]["properties"]["provider"]["enum"] = names.into();
    assert_schema("config", &schema);
}
