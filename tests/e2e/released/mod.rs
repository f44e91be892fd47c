//! What was released keeps working. The flags are checked beside the command line's code.

mod home;
mod snapshot;

use std::fs;
use std::process::Command;

use crate::support::mcp::Mcp;
use crate::support::tmux::Api;
use crate::support::*;

/// A new route's path is added to the newest file by hand. `/mcp` takes any method, and the MCP clients' tests hold it.
#[test]
fn released_routes_still_exist() {
    let world = World::new();
    let (mut api, mut lines) = (Api::of(&world), Vec::new());
    let released: String = snapshot::of_each_release("routes.txt")
        .iter()
        .map(|path| fs::read_to_string(path).unwrap())
        .collect();
    for path in released.lines().filter_map(|line| line.split(' ').next()) {
        api.connection.send(&format!("OPTIONS {}", path.replace(['{', '}'], "")), &api.headers, "");
        let allowed = api.connection.last_reply.as_ref().unwrap().header("allow").unwrap_or_default();
        lines.extend(
            allowed
                .split(',')
                .filter(|method| !["", "HEAD"].contains(method))
                .map(|method| format!("{path} {method}")),
        );
    }
    snapshot::keeps("routes.txt", lines);
}

/// A line for each value. What is required stays on one line, so that it can't grow.
fn flatten(path: String, value: &Value, lines: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            if fields.contains_key("properties") {
                lines.push(format!("{path} needs {}", fields.get("required").unwrap_or(&json!([]))));
            }
            let is_prose =
                |key: &str, own: &Value| ["description", "title"].contains(&key) && own.is_string();
            let kept = fields.iter().filter(|(key, own)| *key != "required" && !is_prose(key, own));
            kept.for_each(|(key, own)| flatten(format!("{path}.{key}"), own, lines));
        }
        Value::Array(items) => {
            for item in items {
                flatten(
                    format!(
                        "{path}{}",
                        item["properties"]["op"]["const"]
                            .as_str()
                            .map(|op| format!("[{op}]"))
                            .unwrap_or_default()
                    ),
                    item,
                    lines,
                );
            }
        }
        _ => lines.push(format!("{path} = {value}")),
    }
}

#[test]
fn released_tools_keep_their_schemas() {
    let world = World::with_built_ins().with_terminals();
    // Some tools are listed only while they have a use.
    world.install_demo(&[("run.sh", "")], "");
    world.run("automation servers add").ok();
    world.run("channel new").ok();
    let mut lines = Vec::new();
    for tool in Mcp::connect(&world).tools() {
        for part in ["inputSchema", "outputSchema"].into_iter().filter(|part| !tool[part].is_null()) {
            flatten(format!("{} {part}", tool["name"].as_str().unwrap()), &tool[part], &mut lines);
        }
    }
    snapshot::keeps("tools.txt", lines);
}

#[test]
fn released_wit_is_unchanged() {
    let mut sums = Command::new("sh");
    sums.args(["-c", "find wit -name '*.wit' -exec cksum {} +"])
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
    snapshot::keeps("wit.txt", Ran::of(sums, "").ok().out.lines().map(Into::into).collect());
}
