//! `env:NAME`. Nothing is inherited from the host.

use wasmtime::Result;
use wasmtime::component::{HasSelf, Linker};
use wasmtime_wasi::p2::bindings::cli::environment;

use crate::instance::State;

pub fn link(linker: &mut Linker<State>) -> Result<()> {
    environment::add_to_linker::<_, HasSelf<_>>(linker, |state| state)
}

impl environment::Host for State {
    fn get_environment(&mut self) -> Result<Vec<(String, String)>> {
        let shown = self.profile.variables.iter().filter(|(name, _)| self.profile.gate.shows_variable(name));
        let own = self.surroundings.iter().flat_map(|own| own.variables.clone());
        Ok(own.chain(shown.map(|(name, value)| (name.to_string(), value.clone()))).collect())
    }

    fn get_arguments(&mut self) -> Result<Vec<String>> {
        Ok(vec![self.profile.gate.extension().to_string()])
    }

    fn initial_cwd(&mut self) -> Result<Option<String>> {
        Ok(self
            .surroundings
            .as_ref()
            .map(|own| own.directory.clone())
            .or_else(|| self.files.tell_working_folder()))
    }
}
