//! The same tool in each language.

use std::time::Instant;

use crate::Report;
use crate::calls::call_in_turns;
use crate::peer::{Peer, Wire};
use crate::support::World;

/// Each with its source file, and the most that a fresh call may take against Rust's.
const LANGUAGES: [(&str, &str, Option<f64>); 5] = [
    ("rust", "src/lib.rs", None),
    ("c", "main.c", None),
    ("js", "index.js", Some(8.0)),
    ("ts", "index.ts", Some(8.0)),
    ("python", "main.py", Some(25.0)),
];

pub fn measure(report: &mut Report) {
    let world = World::of_author();
    println!("The template's tool as an echo: building it again after a change, its size, and installing it");
    for (language, source, _) in LANGUAGES {
        world.run(&format!("ext new {language} --lang {language}")).ok();
        world.run(&format!("ext build {language}")).ok();
        let source = format!("{language}/{source}");
        world.write(&source, &as_echo(&world.read(&source)));
        let timed = |line: String| {
            let start = Instant::now();
            (world.run(&line).ok().out, start.elapsed())
        };
        let (file, build) = timed(format!("ext build {language}"));
        let size = world.project.join(file.trim()).metadata().unwrap().len() as f64 / 1e6;
        let (_, install) = timed(format!("ext install {file} --yes"));
        println!("  {language:<14} build {build:>7.1?}   {size:>6.2} MB   install {install:>7.1?}");
        world.write(
            "warm/cordon.toml",
            &format!("format = 1\nname = 'warm-{language}'\nversion = '1.0.0'\ninstance = 'warm'"),
        );
        world
            .run(&format!(
                "ext install {} --yes",
                world.run(&format!("ext build warm --component {file}")).ok().out
            ))
            .ok();
    }

    println!("The first call after a restart of the daemon");
    for (language, ..) in LANGUAGES {
        world.run("daemon stop").ok();
        println!("  {language:<14} {:>9.1?}", connect(&world, language, "").call());
    }
    for (kind, start) in [("fresh", ""), ("warm", "warm_")] {
        println!("An echo call over pipes, on a {kind} instance");
        let medians = call_in_turns(&mut LANGUAGES.map(|(language, ..)| connect(&world, language, start)));
        for ((language, _, target), median) in LANGUAGES.iter().zip(&medians) {
            if let Some(target) = target {
                report.ratio(
                    &format!("{language} / rust"),
                    *median,
                    medians[0],
                    if kind == "warm" { 2.0 } else { *target },
                );
            }
        }
    }
}

fn connect(world: &World, language: &'static str, start: &str) -> Peer {
    let mut peer = Peer::connect(language, world.command(&["mcp"]), Wire::Pipes, "");
    peer.aim(&format!("{start}{language}_greet"), "name");
    peer
}

fn as_echo(template: &str) -> String {
    assert!(template.contains("Hello, "));
    template.replace("Hello, ", "Echo: ")
}
