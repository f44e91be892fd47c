//! The `echo` tool as a plain component, for the benchmark's peer that runs only those.

wit_bindgen::generate!({ inline: "package example:echo; world echo { export echo: func(message: string) -> string; }" });

struct Echo;

impl Guest for Echo {
    fn echo(message: String) -> String {
        format!("Echo: {message}")
    }
}

#[cfg(target_family = "wasm")]
export!(Echo);
