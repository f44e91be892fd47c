//! `env:NAME`, and the placeholder of `secret:NAME=VARIABLE`. Nothing is inherited from the host.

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
        let placeholders = cordon_egress::placeholder_variables(&self.profile.gate, &self.profile.secrets);
        let shown = shown.map(|(name, value)| (name.to_string(), value.clone()));
        let mut variables: Vec<_> = own.chain(shown).collect();
        variables.retain(|(name, _)| placeholders.iter().all(|(taken, _)| taken != name));
        Ok([variables, placeholders].concat())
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
