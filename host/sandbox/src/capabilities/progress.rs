//! Progress reports. Needs no grant.

use cordon_protocol::tool::Progress;
use wasmtime::Result;

use crate::bindings::progress;
use crate::instance::State;

/// It is shown on one line of an assistant's screen.
const MAX_MESSAGE: usize = 200;

impl progress::Host for State {
    fn report(&mut self, done: f64, total: Option<f64>, message: Option<String>) -> Result<()> {
        let meter = self.meter.get();
        let message = message.map(|mut message| {
            message.truncate(message.floor_char_boundary(64 << 10));
            meter.clean_line(&message, MAX_MESSAGE)
        });
        meter.report(Progress { done, total: total.filter(|total| total.is_finite()), message });
        Ok(())
    }
}
