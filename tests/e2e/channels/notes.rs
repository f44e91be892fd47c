//! Explain, Learn and the memory panel. With no assistant installed a turn fails, which is a turn all the same.

use super::*;
use crate::support::web::{Server, response};

fn with_model(answer: impl Fn(&str) -> String + Send + 'static) -> (World, Server) {
    let model = Server::plain(move |request| {
        let message = json!({ "role": "assistant", "content": answer(&request.body) });
        response(200, "", json!({ "choices": [{ "message": message }] }).to_string())
    });
    let world = world();
    world.write(
        "../.config/cordon/config.json",
        &json!({ "inference": { "url": format!("{}/v1", model.url) } }).to_string(),
    );
    (world, model)
}

/// Gives the last message of its turn.
fn say(world: &World, chat: &str, text: &str) -> Value {
    done(world, &format!("POST /api/channels/{chat}/messages"), json!({ "text": text }));
    settled(world, chat)
}

fn settled(world: &World, chat: &str) -> Value {
    let history = || get(world, &format!("/api/channels/{chat}/messages"));
    eventually("the turn has ended", || {
        !["\"running\"", "\"queued\""].iter().any(|status| history().to_string().contains(status))
    });
    history()["messages"].as_array().unwrap().last().unwrap().clone()
}

#[test]
fn a_turn_is_explained_only_on_request() {
    let (world, model) =
        with_model(|question| if question.contains("SILENT") { "" } else { "It *failed*." }.into());
    refuses(&world, "POST ~/explanations", json!({}), 409, "no turn has ended");
    refuses(&world, "POST ~/messages", json!({ "text": " \n" }), 400, "blank");
    assert_has(say(&world, "ch-1", "Fix the login\nand more")["text"].as_str().unwrap(), "no assistant");
    say(&world, "ch-1", "SILENT");
    assert!(model.requests().is_empty());

    let first = get(&world, "~/messages")["messages"][0]["id"].clone();
    refuses(&world, "POST ~/explanations", json!({ "turn": 999 }), 404, "no turn #999");
    [json!({}), json!({ "turn": first })]
        .into_iter()
        .for_each(|of| drop(done(&world, "POST ~/explanations", of)));
    eventually("both are written", || !get(&world, "~/explanations").to_string().contains("running"));
    let explained = get(&world, "~/explanations");
    assert_eq!(
        explained[0],
        json!({ "turn": first, "status": "done", "prompt": "Fix the login", "text": "It *failed*." })
    );
    assert_eq!(explained[1]["status"], "failed");
}

#[test]
fn proposals_take_effect_only_when_applied_and_none_widens_rights() {
    let (world, _model) = with_model(|question| {
        let proposals = json!([
            { "kind": "memory", "title": "Use pnpm", "detail": "Install with pnpm.", "category": "preference", "why": "Said so." },
            { "kind": "mount", "title": "Mount home", "detail": "~" },
            { "kind": "rename", "detail": "Login\u{1b}[2J work" },
            { "kind": "description", "detail": "About logins." },
            { "kind": "description", "detail": "About nothing." },
        ]);
        let withdraw = if question.contains("Drop the last") { json!([4]) } else { json!([]) };
        json!({ "reply": "Here they are.", "proposals": if withdraw == json!([]) { proposals } else { json!([]) }, "withdraw": withdraw }).to_string()
    });
    say(&world, "ch-1", "Always use pnpm");
    let thread = done(&world, "POST ~/proposals", json!({}))["thread"].as_str().unwrap().to_owned();
    assert_eq!(settled(&world, &thread)["text"], "Here they are.");
    say(&world, &thread, "Once more");
    say(&world, &thread, "Drop the last");
    let statuses = || {
        Vec::from_iter(
            get(&world, "~/proposals")["proposals"]
                .as_array()
                .unwrap()
                .iter()
                .map(|own| own["status"].clone()),
        )
    };
    assert_eq!(statuses(), ["pending", "pending", "pending", "withdrawn"]);
    assert_eq!((get(&world, "~/memory"), &world.json("channel list")[0]["name"]), (json!([]), &json!("app")));

    for (number, apply) in [(1, true), (2, true), (3, false)] {
        done(&world, &format!("POST ~/proposals/{number}"), json!({ "apply": apply }));
    }
    refuses(&world, "POST ~/proposals/3", json!({ "apply": true }), 409, "decided");
    assert_eq!(statuses(), ["applied", "applied", "dismissed", "withdrawn"]);
    let listed = world.json("channel list");
    assert_eq!(
        (listed.as_array().unwrap().len(), &listed[0]["name"], &listed[0]["description"]),
        (1, &json!("Login work"), &json!(""))
    );
    assert_eq!(world.json("memory search pnpm")[0]["title"], "Use pnpm");
}

#[test]
fn notes_are_listed_read_and_deleted() {
    let (world, memory) = (world(), "../.config/cordon/memory");
    let session = |folder: &str, title: &str| {
        format!("---\ndate: 2026-01-02\ncwd: {folder}\n---\n\n# {title}\n\nAll about {title}.\n")
    };
    let project = world.project.to_str().unwrap();
    let own = world.write(format!("{memory}/sessions/2026-01-02-aa.md"), &session(project, "otters"));
    world.write(format!("{memory}/sessions/2026-01-02-bb.md"), &session("/elsewhere", "badgers"));
    let learning =
        format!("<!-- fact | cwd: {project} | exposures: 2026-01-01@00000001 -->\n\n### Tabs\n\nUse tabs.\n");
    world.write(format!("{memory}/learnings.md"), &format!("# Learnings\n\n---\n\n{learning}"));
    let found = |query: &str| get(&world, &format!("~/memory?{query}")).as_array().unwrap().clone();
    assert_eq!(
        [
            found("").len(),
            found("all_projects=true").len(),
            found("query=otters").len(),
            found("query=badgers").len()
        ],
        [2, 3, 1, 0]
    );

    for (kind, text) in
        [("session", "All about otters."), ("learning", "Use tabs."), ("archived", "Use tabs.")]
    {
        let route =
            format!("/api/memory/notes?id={}", found(&format!("type={kind}"))[0]["id"].as_str().unwrap());
        assert_has(get(&world, &route)["text"].as_str().unwrap(), text);
        done(&world, &format!("DELETE {route}"), json!({}));
        assert!(found(&format!("type={kind}")).is_empty());
    }
    world.write("../.config/cordon/private.md", "");
    for id in ["../private.md", "knowledge/../learnings.md", "learnings.md", "sessions/2026-01-02-aa.md"] {
        refuses(&world, &format!("DELETE /api/memory/notes?id={id}"), json!({}), 404, "no longer in memory");
    }
    assert!(!own.exists());
}
