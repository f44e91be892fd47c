//! The guard's part of `config.json`. The rest of the file is left as it is.

use std::io::ErrorKind;

use cordon_home::{Home, files};
use cordon_policy::text;
use cordon_protocol::{Error, Object};
use serde_json::{Value, json};

use crate::{Result, answers};

const MAX_SIZE: u64 = 1 << 20;

pub fn set_rule(home: &Home, rule: &str, enabled: bool) -> Result<()> {
    if !answers::is_rule_name(rule) {
        return Err(Error::invalid(format!(
            "`{}` is not a rule's name; `cordon guard check COMMAND` gives that",
            text::line(rule, 100)
        )));
    }
    let path = home.root.join("config.json");
    let unusable = |why: &dyn std::fmt::Display| {
        Error::invalid(format!("can't use {}: {why}\n  nothing was changed", path.display()))
    };
    let mut config: Object = match files::read_bounded(&path, MAX_SIZE) {
        Ok(bytes) => serde_json::from_str(&files::decode_text(&bytes).map_err(|why| unusable(&why))?)
            .map_err(|why| unusable(&why))?,
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Object::from_iter([("version".into(), cordon_protocol::version().to_string().into())])
        }
        Err(error) => return Err(unusable(&error)),
    };
    let guard = config.entry("guard").or_insert(json!({})).as_object_mut();
    let disabled = guard.and_then(|guard| guard.entry("disabled").or_insert(json!([])).as_array_mut());
    let disabled = disabled.ok_or_else(|| unusable(&"`guard.disabled` must be a list"))?;
    match (enabled, disabled.iter().any(|off| off == rule)) {
        (true, false) => return Err(Error::not_found(format!("`{rule}` is not disabled"))),
        (true, true) => disabled.retain(|off| off != rule),
        (false, false) => disabled.push(rule.into()),
        (false, true) => return Ok(()),
    }
    Ok(files::replace(&path, format!("{:#}\n", Value::Object(config)).as_bytes(), 0o644)?)
}
