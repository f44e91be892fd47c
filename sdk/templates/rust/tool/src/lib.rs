use cordon_sdk::{arguments, tool};

#[arguments]
struct Greet {
    /// Who to greet.
    name: String,
}

/// Greets someone by name.
#[tool(read_only)]
fn greet(Greet { name }: Greet) -> String {
    format!("Hello, {name}!")
}

cordon_sdk::export!(greet);
