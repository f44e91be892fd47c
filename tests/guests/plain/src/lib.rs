//! A component that has never heard of Cordon.

use crate::exports::example::plain::values::{self, Everything, Shape};

wit_bindgen::generate!({ world: "plain" });

struct Plain;

impl Guest for Plain {
    fn greet(name: Option<String>) -> String {
        format!("Hello, {}!", name.as_deref().unwrap_or("everyone"))
    }

    fn name() -> String {
        "world".into()
    }

    fn read_file(path: String) -> Result<String, String> {
        std::fs::read_to_string(path).map_err(|error| error.to_string())
    }
}

impl values::Guest for Plain {
    type Counter = Plain;

    fn same(value: Everything) -> Everything {
        value
    }

    fn show(value: Everything) -> String {
        format!("{value:?}")
    }

    fn divide(a: i32, b: i32) -> Result<i32, String> {
        a.checked_div(b).ok_or("division by zero".into())
    }

    fn check(ok: bool) -> Result<(), Shape> {
        if ok { Ok(()) } else { Err(Shape::Maybe(Some(7))) }
    }

    fn zeros(length: u32) -> Vec<u8> {
        vec![0; length as usize]
    }

    fn name() -> String {
        "interface".into()
    }
}

impl values::GuestCounter for Plain {
    fn new() -> Self {
        Plain
    }
}

#[cfg(target_family = "wasm")]
export!(Plain);
