use cordon_sdk::hook::{Action, Answer, Event, Session, ToolCall};

fn handle(_: Session, event: Event) -> Answer {
    match event {
        Event::ToolBefore(ToolCall { action: Action::Shell(shell), .. })
            if shell.command.contains("npm publish") =>
        {
            Answer::Ask("Publishing can't be undone.".into())
        }
        _ => Answer::Pass,
    }
}

cordon_sdk::export_hook!(handle, "tool.before" => "shell");
