//! The start of each conversation: the date, the reasoning framework, the user's own files, and the project's memory.

mod budget;
mod remembered;
mod user_files;

use cordon_sdk::hook::{Answer, Event, Session};
use cordon_sdk::serde_json::Value;
use cordon_sdk::{Result, log, memory, profile};

use crate::budget::Section;

const FRAMEWORK_FILE: &str = "base-reasoning-framework.md";
const FRAMEWORK: &str = include_str!("../../content/system/base-reasoning-framework.md");

cordon_sdk::export_hook!(handle, "session.start");

fn handle(session: Session, _: Event) -> Answer {
    match context(&session) {
        Ok(text) => Answer::Context(text),
        Err(error) => {
            log::info(format!("{error:#}"));
            Answer::Pass
        }
    }
}

fn context(session: &Session) -> Result<String> {
    let (home, mut faults) = (profile::folders()?.home, Vec::new());
    let mut noting = |error: cordon_sdk::Error| faults.push(format!("{error:#}"));
    let config = profile::config().map_err(&mut noting).unwrap_or_default();
    let mut sections = Vec::new();
    if config["reasoning"]["enabled"] != false {
        let own = profile::read_customized(FRAMEWORK_FILE).map_err(&mut noting).ok().flatten();
        let file = format!("{home}/customizations/{FRAMEWORK_FILE}");
        sections.push(Section { heading: String::new(), text: own.unwrap_or(FRAMEWORK.into()), file });
    }
    for name in user_files::in_order(profile::list_files("user").map_err(&mut noting).unwrap_or_default()) {
        let text = profile::read(&format!("user/{name}")).map_err(&mut noting).ok().flatten();
        sections.extend(text.and_then(|text| user_files::written_by_user(&name, &text)).map(|text| {
            Section {
                heading: format!("From the user's {name}:\n\n"),
                file: format!("{home}/user/{name}"),
                text,
            }
        }));
    }
    let notes = memory::recall().map_err(&mut noting).unwrap_or_default();
    let mut opening = opening(&profile::local_time()?, &config);
    faults.iter().take(3).for_each(|fault| opening += &format!("\nTell the user that Cordon {fault}"));
    // A fifth is left for other hooks.
    let limit = session.context_limit as usize / 5 * 4;
    // Memory and the rest each have half, and whatever the other leaves.
    let needed = budget::units(&budget::fit(opening.clone(), &sections, limit));
    let remembered = remembered::fit(&notes, limit - needed.min(limit / 2));
    Ok(budget::fit(opening, &sections, limit - budget::units(&remembered)) + &remembered)
}

fn opening(time: &str, config: &Value) -> String {
    let name = |who: &str| config[who]["name"].as_str().map(str::trim).filter(|name| !name.is_empty());
    let mut opening = format!("Today is {}.", time.split('T').next().unwrap_or(time));
    opening.extend(name("principal").map(|name| format!(" The user's name is {name}.")));
    opening.extend(name("assistant").map(|name| format!(" The user calls you {name}.")));
    opening
}
