//! Handling an assistant's events. Name the handler with [`crate::export_hook!`].
//!
//! A reason may start with `[rule-name] `, which Cordon then shows as the rule.

pub use crate::__private::hook_bindings::exports::cordon::ext::hooks::{
    Action, Answer, Event, Other, Session, ShellCommand, ToolCall, ToolResult,
};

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
