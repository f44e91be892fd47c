//! The JSON Schemas for editors agree with what Cordon reads.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use cordon_config::front_matter::Markdown;

use crate::support::skills::HOME;
use crate::support::*;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn schema(name: &str) -> Value {
    serde_json::from_slice(&fs::read(format!("{ROOT}/guests/content/system/schemas/{name}.json")).unwrap())
        .unwrap()
}

fn keys(object: &Value) -> BTreeSet<&str> {
    object.as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn each_file_of_the_projects_own_fits_its_schema() {
    let yaml = |text: &str| yaml_serde::from_str(text).unwrap();
    let front_matter = |text: &str| Markdown::parse(text).unwrap().fields.into();
    for (name, pattern, parse, wrong) in [
        (
            "manifest",
            "*/cordon.toml",
            (|text| toml::from_str(text).unwrap()) as fn(&str) -> Value,
            json!({ "capabilities": { "raed:x": "y" } }),
        ),
        (
            "workflow",
            "*/workflows/*.yaml",
            yaml,
            json!({ "steps": [{ "name": "a", "run": "b", "prompt": "c" }] }),
        ),
        ("patterns", "*/patterns.yaml", yaml, json!({ "bash": { "blocked": ["rm"] } })),
        ("command", "*/commands/*.md", front_matter, json!({ "subtask": "perhaps" })),
        ("skill", "*/SKILL.md", front_matter, json!({ "name": "My Skill" })),
    ] {
        let (validator, mut git) = (jsonschema::validator_for(&schema(name)).unwrap(), Command::new("git"));
        git.args(["ls-files", "--", pattern, ":!sdk"]).current_dir(ROOT);
        let files = Ran::of(git, "").ok().out;
        assert!(!files.is_empty());
        for file in files.lines() {
            let mut value = parse(&fs::read_to_string(format!("{ROOT}/{file}")).unwrap());
            assert_eq!(
                validator.iter_errors(&value).map(|error| error.to_string()).collect::<Vec<_>>(),
                [""; 0],
                "{file}"
            );
            value.as_object_mut().unwrap().extend(wrong.as_object().unwrap().clone());
            assert!(!validator.is_valid(&value), "{file}");
        }
    }
}

#[test]
fn a_new_config_names_its_schema_and_has_its_defaults() {
    fn check(value: &Value, schema: &Value) {
        assert!(schema["default"].is_null() || schema["default"] == *value, "{value}: {schema}");
        schema["properties"].as_object().into_iter().flatten().for_each(|(key, own)| check(&value[key], own));
    }
    let world = World::with_built_ins();
    world.run("init --pi").ok();
    let config = world.settings(&format!("{HOME}/config.json"));
    let schema = world.settings(&format!("{HOME}/{}", config["$schema"].as_str().unwrap()));
    jsonschema::validate(&schema, &config).unwrap();
    check(&config, &schema);
}

#[test]
fn the_workflow_schema_has_the_keys_that_the_loader_has() {
    let (failed, schema) =
        (World::new().steps("\n- {name: a, run: ls, x: 1}\nx: 1", "").err, schema("workflow"));
    let listed: Vec<BTreeSet<&str>> = failed
        .lines()
        .filter_map(|line| Some(line.split_once("; it has ")?.1.split(", ").collect()))
        .collect();
    assert_eq!(listed, [keys(&schema["definitions"]["step"]["properties"]), keys(&schema["properties"])]);
}

#[test]
fn a_setting_with_no_effect_is_pointed_out() {
    let world = World::with_built_ins();
    world.run("init --pi").ok();
    let config = json!({ "providers": { "pi": { "enabled": true } }, "memory": { "enable": false }, "guard": { "disabled": ["POWER"] } });
    world.write(format!("{HOME}/config.json"), &config.to_string());
    assert_has(
        world.run("reload").ok().err,
        "`memory.enable`, which is no setting (did you mean `enabled`?)",
    );
    assert_has(world.run("doctor").out, "`POWER`, which is no rule");
    world.write(format!("{HOME}/config.json"), r#"{"inference": {"timeout_seconds": 0}}"#);
    world.run("reload").fails("expected a whole number above 0");
    world.write(format!("{HOME}/config.json"), &" ".repeat(2 << 20));
    world.run("reload").fails("larger than 1MiB");
}
