//! The TypeScript types of the JSON that the window and the client exchange with the daemon.

use std::io::Write;
use std::process::{Command, Stdio};

use cordon_protocol::automation::{self, panes, wait};
use cordon_protocol::{Object, audit, channel, chat, extension, project, ui, window};
use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

use crate::{ROOT, assert_current, forbid_null};

/// The schemas of these types and of all that they contain, by name.
macro_rules! definitions {
    ($settings:expr, [$($type:ty),* $(,)?]) => {{
        let mut generator = $settings.with_transform(RecursiveTransform(absent_not_null)).into_generator();
        $(generator.subschema_for::<$type>();)*
        generator.take_definitions(true)
    }};
}

/// A field that may be left out is never written as null.
fn absent_not_null(schema: &mut Schema) {
    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    if let Some(Value::Object(fields)) = schema.get_mut("properties") {
        let optional = fields.iter_mut().filter(|(name, _)| !required.contains(&name.as_str().into()));
        optional.for_each(|(_, field)| forbid_null(field));
    }
}

fn definitions() -> Object {
    let mut all = definitions!(
        SchemaSettings::draft07().for_deserialize(),
        [channel::ChannelChange, ui::Step, wait::StatusWait, wait::Wait]
    );
    all.extend(definitions!(
        SchemaSettings::draft07().for_serialize(),
        [
            audit::Entry,
            automation::Discovery,
            automation::Done,
            automation::Intent,
            automation::Progress,
            automation::Read,
            automation::Reserved,
            channel::Channel,
            channel::InstalledAssistant,
            channel::SideChat,
            chat::Explanation,
            chat::History,
            chat::Learned,
            extension::Extension,
            panes::Found,
            project::Diff,
            project::File,
            project::GitStatus,
            project::Listing,
            project::Paths,
            project::Remembered,
            ui::State,
            wait::StatusWaited,
            wait::Waited,
            window::Event,
            window::FromTerminal,
            window::ToWindow,
        ]
    ));
    // schemars numbers the second type of a name.
    let clash = all.keys().find(|name| name.ends_with('2'));
    assert_eq!(clash, None, "give one of the two types a #[schemars(rename)]");
    all
}

/// Rust has one `Step` with every op's fields. TypeScript gets a union, in which each op has only its own.
fn step_by_op(definitions: &Object) -> Value {
    let variant = |op: &Value| {
        let (needed, optional) = serde_json::from_value::<ui::Op>(op.clone()).unwrap().fields();
        let mut fields = json!({ "op": { "const": op } });
        for name in needed.iter().chain(optional) {
            fields[name] = definitions["Step"]["properties"][name].clone();
            if ["pane", "next_to"].contains(name) {
                fields[name]["tsType"] = "Panel | \"side\" | `$${number}` | (string & {})".into();
            }
        }
        let required = [&["op"], needed].concat();
        json!({ "type": "object", "properties": fields, "required": required })
    };
    json!({ "oneOf": definitions["Op"]["enum"].as_array().unwrap().iter().map(variant).collect::<Value>() })
}

/// The lists that the window checks a step against when it runs.
fn constants(definitions: &Object) -> String {
    let fields = definitions["Step"]["properties"].as_object().unwrap().keys().cloned().collect();
    let lists = [
        ("PANELS", &definitions["Panel"]["enum"]),
        ("OPEN_MODES", &definitions["OpenMode"]["enum"]),
        ("DIRECTIONS", &definitions["Direction"]["enum"]),
        ("SIDES", &definitions["Side"]["enum"]),
        ("STEP_FIELDS", &fields),
        ("MAX_LINES", &ui::MAX_LINES.into()),
    ];
    lists.map(|(name, value)| format!("export const {name} = {value} as const;\n")).concat()
}

#[test]
fn the_typescript_types_are_current() {
    let mut definitions = definitions();
    let constants = constants(&definitions);
    definitions["Step"] = step_by_op(&definitions);

    let mut node = Command::new("node");
    node.arg(format!("{ROOT}/tests/generated/typescript.js")).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut node = node.spawn().expect("tests/setup installs Node.js");
    let input = json!({ "definitions": definitions, "constants": constants }).to_string();
    node.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = node.wait_with_output().unwrap();
    assert!(output.status.success(), "install the generator with: npm ci --prefix tests/generated");
    assert_current("sdk/client/src/wire.ts", &String::from_utf8(output.stdout).unwrap());
}
