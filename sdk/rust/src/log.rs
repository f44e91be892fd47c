//! The extension's log, which `cordon audit` shows. `println!` and `eprintln!` go there too.

use std::fmt::Display;

use crate::__private::bindings::cordon::ext::log::{Level, write};

pub fn debug(message: impl Display) {
    write(Level::Debug, &message.to_string());
}

pub fn info(message: impl Display) {
    write(Level::Info, &message.to_string());
}

pub fn warn(message: impl Display) {
    write(Level::Warn, &message.to_string());
}

pub fn error(message: impl Display) {
    write(Level::Error, &message.to_string());
}
