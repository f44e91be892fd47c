//! Handling an assistant's events. Name the handler with [`crate::export_hook!`].
//!
//! A reason may start with `[rule-name] `, which Cordon then shows as the rule.

pub use crate::__private::hook_bindings::exports::cordon::ext::hooks::{
    Action, Answer, Event, Other, Session, ShellCommand, ToolCall, ToolResult,
};

/// The event `turn.end`: the assistant is about to stop. [`Answer::Deny`] has it go on, at most 8 times in a row.
///
/// ```ignore
/// match TurnEnd::of(&event) {
///     Some(end) if end.continued == 0 => Answer::Deny("Run the tests first.".into()),
///     _ => Answer::Pass,
/// }
/// ```
#[derive(Debug, Clone, PartialEq, Eq, serde::Deserialize)]
#[non_exhaustive]
pub struct TurnEnd {
    /// The last thing that the assistant said.
    pub message: String,
    /// How many times hooks have had it go on since the prompt.
    pub continued: u32,
}

impl TurnEnd {
    /// None for any other event.
    pub fn of(event: &Event) -> Option<Self> {
        match event {
            Event::Other(Other { kind, fields }) if kind == "turn.end" => serde_json::from_str(fields).ok(),
            _ => None,
        }
    }
}

/// Names the extension's handler and its events, each with an optional matcher. Use it once.
///
/// ```ignore
/// fn handle(session: Session, event: Event) -> Answer { Answer::Pass }
///
/// cordon_sdk::export_hook!(handle, "session.start", "tool.before" => "shell|write");
/// ```
#[macro_export]
macro_rules! export_hook {
    ($handler:path, $($event:literal $(=> $matcher:literal)?),+ $(,)?) => {
        const _: () = {
            use $crate::__private::hook_bindings::exports::cordon::ext::hooks;

            const _: fn(hooks::Session, hooks::Event) -> hooks::Answer = $handler;

            #[allow(dead_code, reason = "only a WebAssembly build exports it")]
            struct Extension;

            impl hooks::Guest for Extension {
                fn subscriptions() -> Vec<hooks::Subscription> {
                    vec![$(hooks::Subscription { event: $event.into(), matcher: None$(.or(Some($matcher.into())))? }),+]
                }

                fn handle(session: hooks::Session, event: hooks::Event) -> hooks::Answer {
                    $crate::__private::enter_project();
                    $handler(session, event)
                }
            }

            #[cfg(target_family = "wasm")]
            $crate::__private::hook_bindings::export_hooks!(Extension with_types_in $crate::__private::hook_bindings);
        };
    };
}
