//! The smallest tool that the SDK makes. The benchmark calls it.

use cordon_sdk::{arguments, tool};

#[arguments]
struct Echo {
    /// The text to send back.
    message: String,
}

/// Sends the message back.
#[tool]
fn echo(Echo { message }: Echo) -> String {
    format!("Echo: {message}")
}

cordon_sdk::export!(echo);
