//! The rules in force, which Cordon asks for when the user lists them or switches one off.

use cordon_sdk::serde_json::{Value, json};
use cordon_sdk::{Json, tool};

use crate::rules::{ALL, Level};

/// Lists the built-in rules and the user's.
#[tool(read_only)]
pub fn rules() -> Json<Value> {
    let (patterns, disabled) = (crate::patterns(), crate::disabled());
    let built_in = ALL.iter().map(|rule| (rule.level, rule.name.to_owned(), rule.effect.to_owned()));
    let describe = |(level, name, about): (Level, String, String)| {
        let level = format!("{level:?}").to_lowercase();
        json!({ "enabled": !disabled.contains(&name), "name": name, "level": level, "about": about })
    };
    let rules: Vec<Value> = built_in.chain(patterns.listed()).map(describe).collect();
    Json(json!({ "rules": rules, "fault": patterns.fault }))
}
