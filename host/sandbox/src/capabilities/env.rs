//! `env:NAME`, and the placeholder of `secret:NAME=VARIABLE`. Nothing is inherited from the host.

use wasmtime::Result;
use wasmtime::component::{HasSelf, Linker};
use wasmtime_wasi::p2::bindings::cli::environment;

use crate::Profile;
use crate::instance::State;

pub fn link(linker: &mut Linker<State>) -> Result<()> {
    environment::add_to_linker::<_, HasSelf<_>>(linker, |state| state)
}

/// A guest's variables: its `own`, those that it was granted, and its secrets' placeholders.
pub fn variables_of(profile: &Profile, own: &[(String, String)]) -> Vec<(String, String)> {
    let shown = profile.variables.iter().filter(|(name, _)| profile.gate.shows_variable(name));
    let placeholders = cordon_egress::placeholder_variables(&profile.gate, &profile.secrets);
    let shown = shown.map(|(name, value)| (name.to_string(), value.clone()));
    let mut variables: Vec<_> = own.iter().cloned().chain(shown).collect();
    variables.retain(|(name, _)| placeholders.iter().all(|(taken, _)| taken != name));
    [variables, placeholders].concat()
}

impl environment::Host for State {
    fn get_environment(&mut self) -> Result<Vec<(String, String)>> {
        let own = self.surroundings.as_ref().map(|own| own.variables.as_slice());
        Ok(variables_of(&self.profile, own.unwrap_or_default()))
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
