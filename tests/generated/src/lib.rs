//! Each test generates a file from Rust types, and fails if the committed file differs. With `CORDON_REGENERATE=1`
//! it writes the file.

#![cfg(test)]

mod editors;
mod typescript;

use std::{env, fs};

use serde_json::Value;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn assert_current(file: &str, generated: &str) {
    let path = format!("{ROOT}/{file}");
    if env::var_os("CORDON_REGENERATE").is_some() {
        fs::write(&path, generated).unwrap();
    }
    assert!(
        fs::read_to_string(&path).unwrap() == generated,
        "{file} is stale\n  write it again with: CORDON_REGENERATE=1 cargo test -p cordon-generated"
    );
}

/// Takes `null` out of the types that a schema allows.
fn forbid_null(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    for keyword in ["type", "anyOf"] {
        if let Some(Value::Array(choices)) = keywords.get_mut(keyword) {
            choices.retain(|choice| choice != "null" && choice["type"] != "null");
        }
    }
    if let Some([only]) = keywords.get("type").and_then(Value::as_array).map(Vec::as_slice) {
        keywords["type"] = only.clone();
    }
}
