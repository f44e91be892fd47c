//! `automation`, `send` and `wait`.

pub mod automation;
pub mod send;
pub mod servers;
mod shared;
pub mod wait;
