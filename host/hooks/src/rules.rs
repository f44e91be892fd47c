//! The guard's rules, and switching one off.

use cordon_config::ConfigFile;
use cordon_policy::text;
use cordon_protocol::Error;
use cordon_protocol::audit::Entry;
use cordon_protocol::hook::Rules;

use crate::{Hooks, Result};

impl Hooks {
    pub async fn rules(&self) -> Result<Rules> {
        let listed = self.runtime.ask_built_in("guard", "guard_rules").await?;
        Ok(serde_json::from_value(listed).map_err(anyhow::Error::from)?)
    }

    pub async fn set_rule(&self, name: &str, enabled: bool) -> Result<()> {
        let Rules { rules, fault } = self.rules().await?;
        let _editing = self.editing.lock();
        let unusable = |error: anyhow::Error| Error::invalid(format!("{error:#}\n  nothing was changed"));
        let mut file = ConfigFile::read(&self.home).map_err(unusable)?;
        // A rule that has gone from patterns.yaml can still be taken off the list.
        let is_disabled = file.config.guard.disabled.iter().any(|off| off == name);
        if !is_disabled && !rules.iter().any(|rule| rule.name == name) {
            let close = text::did_you_mean(name, rules.iter().map(|rule| rule.name.as_str()));
            let remedy = fault.unwrap_or("see them with: cordon guard rules".into());
            let name = text::line(name, 100);
            return Err(Error::not_found(format!("the guard has no rule `{name}`{close}\n  {remedy}")));
        }
        if file.switch_rule(name, enabled) {
            file.save()?;
            let done = if enabled { "enabled" } else { "disabled" };
            self.audit.record_now(Entry::change(None, format!("{done} the guard's rule {name}")));
        }
        Ok(())
    }
}
