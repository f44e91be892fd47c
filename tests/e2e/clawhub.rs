//! Skills from ClawHub, against a local server that follows its published API.

use std::fs;
use std::io::{Cursor, Write};
use std::sync::{Arc, Mutex};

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
    let latest = Arc::new(Mutex::new("1.2.0"));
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

/// A publisher's skill `notes`. Each version's archive has the publisher's id in it, as ClawHub's do.
#[derive(Clone)]
struct Published {
    handle: &'static str,
    id: &'static str,
    latest: &'static str,
    /// The handle that it had before it was handed over.
    earlier: Option<&'static str>,
}

type Listed = Arc<Mutex<Vec<Published>>>;

fn by(handle: &'static str) -> Published {
    Published { handle, id: handle, latest: "1.0.0", earlier: None }
}

fn registry_of(world: &mut World, published: &[Published]) -> Listed {
    let listed = Arc::new(Mutex::new(published.to_vec()));
    let served = Arc::clone(&listed);
    let registry = Server::plain(move |request| {
        let (route, query) = request.target().split_once('?').unwrap_or((request.target(), ""));
        let value = |key: &str| query.split('&').find_map(|pair| pair.strip_prefix(key));
        let mut all = served.lock().unwrap().clone();
        all.retain(|one| {
            value("ownerHandle=").is_none_or(|owner| one.handle == owner || one.earlier == Some(owner))
        });
        match &all[..] {
            [] => response(404, "", "Skill not found"),
            [one] if route.ends_with("/download") => {
                let meta = format!("{} {}", one.id, value("version=").unwrap());
                response(
                    200,
                    "",
                    zip(&[("SKILL.md", named("notes").as_bytes()), ("_meta.json", meta.as_bytes())]),
                )
            }
            [one] => {
                let owner = json!({ "handle": one.handle, "userId": one.id });
                response(
                    200,
                    "",
                    json!({ "latestVersion": { "version": one.latest }, "owner": owner }).to_string(),
                )
            }
            several => {
                let matches: Vec<_> =
                    several.iter().map(|one| json!({ "ownerHandle": one.handle, "slug": "notes" })).collect();
                response(409, "", json!({ "code": "AMBIGUOUS_SKILL_SLUG", "matches": matches }).to_string())
            }
        }
    });
    world.set("CLAWHUB_REGISTRY", &registry.url);
    listed
}

#[test]
fn an_address_gives_its_own_publishers_skill_or_none() {
    let mut world = World::new();
    registry_of(&mut world, &[by("first"), Published { earlier: Some("former"), ..by("second") }]);
    world.run("skill install notes --yes").fails("choose one: @first/notes, @second/notes");
    world.run("skill install https://clawhub.ai/gone/skills/notes --yes").fails("no skill of that name");
    world.run("skill install @former/notes --yes").fails("a skill of @second, and not of @former");
    for source in ["@second/notes", "https://clawhub.ai/second/skills/notes", "second/notes@1.0.0 --clawhub"]
    {
        assert_eq!(
            world.json(&format!("skill install {source} --yes"))[0]["source"],
            "clawhub:@second/notes"
        );
        assert_eq!(generated(&world, "notes/_meta.json"), "second 1.0.0");
    }
    world.run("skill install @first/notes --yes").fails("already installed from clawhub:@second/notes");
}

#[test]
fn an_update_stays_with_the_publisher() {
    let mut world = World::new();
    let listed = registry_of(&mut world, &[by("first")]);
    world.run("skill install notes --yes").ok();
    let newer = |handle| Published { latest: "2.0.0", ..by(handle) };
    for (now, cause) in [
        (newer("second"), "no skill of that name"),
        (Published { earlier: Some("first"), ..newer("second") }, "not of @first"),
        (Published { id: "stranger", ..newer("first") }, "belongs to another account"),
    ] {
        *listed.lock().unwrap() = vec![now];
        world.run("skill update --yolo").fails(cause);
        assert_eq!(generated(&world, "notes/_meta.json"), "first 1.0.0");
    }
    *listed.lock().unwrap() = vec![newer("second"), newer("first")];
    world.run("skill update --yes").ok();
    assert_eq!(generated(&world, "notes/_meta.json"), "first 2.0.0");
}

#[test]
fn a_pin_without_a_publisher_follows_only_the_one_who_has_its_files() {
    let mut world = World::new();
    let listed = registry_of(&mut world, &[by("first")]);
    world.run("skill install notes --yes").ok();
    let file = format!("{HOME}/extensions.json");
    let mut released = world.settings(&file);
    released["format"] = json!(1);
    released["extensions"]["notes"]["source"] = json!("clawhub:notes");
    released["extensions"]["notes"]["pin"] =
        json!({ "provider": "clawhub", "from": "notes", "revision": "1.0.0" });
    world.write(&file, &released.to_string());

    let newer = |handle| Published { latest: "2.0.0", ..by(handle) };
    *listed.lock().unwrap() = vec![newer("second"), newer("first")];
    world.run("ext sync --yes").ok();
    assert_eq!(generated(&world, "notes/_meta.json"), "first 1.0.0");
    *listed.lock().unwrap() = vec![newer("second")];
    world.run("skill update --yolo").fails("cordon skill install @OWNER/notes");
    listed.lock().unwrap().push(newer("first"));
    world.run("skill update --yes").ok();
    assert_eq!(
        (generated(&world, "notes/_meta.json"), &world.settings(&file)["format"]),
        ("first 2.0.0".into(), &json!(1))
    );
}

#[test]
fn a_skill_that_clawhub_has_from_github_comes_at_the_commit_that_it_names() {
    let mut world = World::new();
    let folder =
        world.source("first/kit", &[("skills/notes/SKILL.md", &named("notes")), ("other/SKILL.md", "")]);
    let commit = |world: &World, text: &str| {
        world.source("first/kit", &[("skills/notes/a.md", text)]);
        world.commit("first/kit");
        world.read(folder.join(".git/refs/heads/main")).trim().to_owned()
    };
    let checked = Arc::new(Mutex::new(commit(&world, "one")));
    let later = commit(&world, "two");
    let served = Arc::clone(&checked);
    let registry = Server::plain(move |request| {
        let answer = match request.target() {
            "/api/v1/download?slug=notes&ownerHandle=first" => {
                json!({ "sourceRef": "public-github", "repo": "first/kit", "commit": *served.lock().unwrap(), "path": "skills/notes" })
            }
            _ => json!({ "latestVersion": null, "owner": { "handle": "first" } }),
        };
        response(200, "", answer.to_string())
    });
    world.set("CLAWHUB_REGISTRY", &registry.url);
    let config =
        format!("[url \"file://{}/sources/\"]\ninsteadOf = https://github.com/\n", world.base.display());
    world.write("../.gitconfig", &config);
    world.run("skill install @first/notes --yes").ok();
    assert_eq!((world.skills(), generated(&world, "notes/a.md")), (vec!["notes".into()], "one".into()));
    *checked.lock().unwrap() = later;
    world.run("skill update --yes").ok();
    assert_eq!(generated(&world, "notes/a.md"), "two");
}
