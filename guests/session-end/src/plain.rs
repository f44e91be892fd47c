//! A summary that needs no model: the prompts, files and commands.

use cordon_sdk::memory::Summary;
use cordon_sdk::transcript::Conversation;

use crate::{at_most, files, line, section, texts};

pub fn summary(conversation: &Conversation) -> Summary {
    let short = |kind, count, max| {
        at_most(texts(conversation, &[kind]), count).iter().map(|text| line(text, max)).collect::<Vec<_>>()
    };
    let prompts = short("user", 12, 400);
    let answer = conversation.entries.iter().rfind(|entry| entry.kind == "assistant");
    let ending = answer.map_or("The assistant gave no answer.".into(), |answer| {
        format!("The assistant ended with: {}", line(&answer.text, 400))
    });
    let sections =
        [section("Prompts", &prompts), files(conversation), section("Commands", &short("shell", 20, 160))];
    Summary {
        title: line(&prompts[0], 80),
        tags: Vec::new(),
        body: format!("## Summary\n\n{ending}\n{}", sections.concat()),
        plain: true,
    }
}
