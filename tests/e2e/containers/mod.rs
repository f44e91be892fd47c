//! What a skill's script can and can't do.

mod copies;
mod engines;
mod escapes;
mod listening;
mod live;
mod network;
mod packages;
mod programs;
mod rules;
mod running;
mod secrets;
