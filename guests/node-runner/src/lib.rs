//! QuickJS, with the system calls that the Node layer in `sdk/js/runner` stands on.
//!
//! Later instances start from a copy of this one's memory. So nothing here uses the C library for files, streams or
//! variables: it would keep handles, which mean nothing to another instance.

#![expect(clippy::too_many_arguments, reason = "the bindings pass each list as two arguments")]

mod ahead;
mod bindings;
mod clock;
mod codecs;
mod context;
mod engine;
mod files;
mod heap;
mod http;
mod modules;
mod streams;
mod urls;

use rquickjs::Object;
use rquickjs::convert::List;

wit_bindgen::generate!({ world: "runner" });

pub(crate) use cordon::node::host;

struct Runner;

export!(Runner);

impl Guest for Runner {
    fn compile(layer: String) -> Vec<u8> {
        engine::compile_layer(layer)
    }

    fn load(layer: Vec<u8>, tree: String, entry: String, is_vouched: bool) -> Option<Obstacle> {
        engine::start(layer);
        ahead::begin(Some(&tree));
        let obstacle = engine::call("load", |function| {
            let obstacle: Option<Object> = function.call((tree, entry, is_vouched))?;
            let Some(obstacle) = obstacle else { return Ok(None) };
            let kind = match obstacle.get::<_, String>("kind")?.as_str() {
                "missing-module" => ObstacleKind::MissingModule,
                "native-addon" => ObstacleKind::NativeAddon,
                _ => ObstacleKind::Unreadable,
            };
            Ok(Some(Obstacle { kind, description: obstacle.get("description")? }))
        });
        if obstacle.is_none() {
            heap::save();
        }
        obstacle
    }

    fn run_ahead(
        command: Option<Vec<String>>,
        directory: String,
        variables: Vec<(String, Option<String>)>,
        steps: u32,
    ) -> Reliance {
        let variables: Vec<_> = variables.into_iter().map(List).collect();
        ahead::begin(None);
        let reliance = engine::call("runAhead", |function| {
            let reliance: Object = function.call((command, directory, variables, steps))?;
            Ok(Reliance { command: reliance.get("command")?, directory: reliance.get("directory")? })
        });
        engine::tidy_heap();
        heap::save();
        reliance
    }

    fn run(command: Vec<String>, directory: String, variables: Vec<(String, String)>) -> u8 {
        ahead::end();
        let variables: Vec<_> = variables.into_iter().map(List).collect();
        engine::call("run", |function| function.call((command, directory, variables)))
    }
}
