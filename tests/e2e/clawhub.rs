//! Skills from ClawHub, against a local server that follows its published API.

use std::fs;
use std::io::{Cursor, Write};

use crate::support::skills::{HOME, generated, named};
use crate::support::web::{Server, response};
use crate::support::*;

fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default().compression_level(Some(1));
    for (path, content) in files {
        match path.strip_prefix("link:") {
            Some(path) => archive.add_symlink(path, str::from_utf8(content).unwrap(), options).unwrap(),
            None => archive.start_file(*path, options).map(|()| archive.write_all(content).unwrap()).unwrap(),
        }
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn clawhub_is_read_by_its_published_api() {
    let latest = std::sync::Arc::new(std::sync::Mutex::new("1.2.0"));
    let served = latest.clone();
    let registry = Server::plain(move |request| {
        let about = |version: Value, moderation: Value| {
            response(
                200,
                "",
                json!({ "skill": {}, "latestVersion": version, "moderation": moderation }).to_string(),
            )
        };
        let with = |path: &str, content: &[u8]| {
            response(200, "", zip(&[("SKILL.md", named("sonos").as_bytes()), (path, content)]))
        };
        match request.target().trim_start_matches("/api/v1/") {
            "skills/sonos" => about(json!({ "version": *served.lock().unwrap() }), Value::Null),
            "skills/draft" => about(Value::Null, Value::Null),
            "skills/blocked" => about(json!({ "version": "1" }), json!({ "isMalwareBlocked": true })),
            "skills/busy" => response(429, "retry-after: 34\r\n", "Rate limit exceeded"),
            "download?slug=sonos&version=slip" => with("../../slip", b""),
            "download?slug=sonos&version=link" => with("link:a", b"../.."),
            "download?slug=sonos&version=bomb" => with("a.txt", &vec![0; 65 << 20]),
            "download?slug=sonos&version=junk" => response(200, "", "junk"),
            target if target.starts_with("download?slug=sonos&version=1.") => {
                with("version.txt", &target.as_bytes()[28..])
            }
            _ => response(404, "", "Not found"),
        }
    });
    let mut world = World::new();
    world.set("CLAWHUB_REGISTRY", &registry.url);
    for (source, cause) in [
        ("absent", "no skill of that name"),
        ("draft", "no published version"),
        ("blocked", "malware"),
        ("busy", "34 seconds"),
        ("sonos@9", "the latest is 1.2.0"),
        ("sonos@slip", "leads out of it"),
        ("sonos@link", "leads out of it"),
        ("sonos@bomb", "larger than 64MiB"),
        ("sonos@junk", "archive is refused"),
    ] {
        world.run(&format!("skill install {source} --yes")).fails(cause);
    }
    assert!(!world.has(&format!("{HOME}/skills")));
    fs::create_dir(world.project.join("sonos")).unwrap();
    for (source, installed, updated) in
        [("sonos@1.0.0 --clawhub", "1.0.0", "1.0.0"), ("Sonos --clawhub", "1.2.0", "1.3.0")]
    {
        *latest.lock().unwrap() = "1.2.0";
        assert_eq!(world.json(&format!("skill install {source} --yes"))[0]["version"], installed);
        *latest.lock().unwrap() = "1.3.0";
        world.run("skill update --yes").ok();
        assert_eq!(generated(&world, "sonos/version.txt"), updated);
    }
}
