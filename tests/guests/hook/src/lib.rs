//! Answers every event as its `answer` setting says.

use cordon_sdk::hook::{Answer, Event, Session, TurnEnd};
use cordon_sdk::{log, paths, profile, settings};

fn handle(session: Session, event: Event) -> Answer {
    let answer: String = settings::get("answer").unwrap();
    let (kind, text) = answer.split_once(':').unwrap_or((&answer, ""));
    match kind {
        "show" => {
            log::info(format!("{event:?}"));
            Answer::Context(format!("{} {event:?}", session.assistant))
        }
        "long" => Answer::Context("🦀".repeat(20_000)),
        "profile" => Answer::Context(format!("{:?}", profile::read(text).map_err(|error| error.to_string()))),
        "resolve" => {
            Answer::Context(format!("{:?}", paths::resolve(text).map_err(|error| error.to_string())))
        }
        "cut" => {
            let _cut = std::fs::File::create(text).unwrap();
            loop {
                std::hint::spin_loop();
            }
        }
        "ask" => Answer::Ask(text.into()),
        "deny" => Answer::Deny(text.into()),
        "stop-prompt" => match event {
            Event::PromptSubmit(prompt) if prompt.contains(text) => {
                Answer::Deny("[keys] It holds a key.".into())
            }
            _ => Answer::Pass,
        },
        "go-on" => match TurnEnd::of(&event) {
            Some(end) if end.continued < text.parse().unwrap() => {
                Answer::Deny(format!("Round {} follows {}", end.continued + 1, end.message))
            }
            _ => Answer::Pass,
        },
        "sleep" => loop {
            std::thread::sleep(std::time::Duration::from_secs(60));
        },
        _ => panic!("told to"),
    }
}

cordon_sdk::export_hook!(handle, "session.start", "session.end", "prompt.submit", "tool.before" => "shell|write|delete", "tool.after", "turn.end");
