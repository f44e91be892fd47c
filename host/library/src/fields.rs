//! Front matter's values, in any of the spellings that people use.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use cordon_assistants::content::Model;
use cordon_policy::text;
use cordon_protocol::Object;
use serde_json::Value;

/// The longest description that every assistant takes.
const MAX_DESCRIPTION: usize = 900;

/// The fields that hold for one assistant.
pub struct Fields {
    shared: Object,
    specific: Object,
    as_written: Object,
}

impl Fields {
    /// The fields for each assistant, with its entry under `providers` laid over the rest.
    pub fn by_assistant(
        fields: &Object,
        known: &[&str],
        warnings: &mut Vec<String>,
    ) -> Result<BTreeMap<&'static str, Self>> {
        let mut shared = normalised(fields);
        let providers = match shared.shift_remove("providers") {
            None => Object::new(),
            Some(Value::Object(providers)) => normalised(&providers),
            Some(_) => bail!("`providers` must hold assistants' names, each with its fields below it"),
        };
        warn_of_unknown(&shared, &[known, &["providers"]].concat(), warnings);
        warn_of_unknown(&providers, &cordon_assistants::ALL.map(|assistant| assistant.name()), warnings);
        let mut all = BTreeMap::new();
        for name in cordon_assistants::ALL.map(|assistant| assistant.name()) {
            let specific = match providers.get(name) {
                None => Object::new(),
                Some(Value::Object(specific)) => specific.clone(),
                Some(_) => bail!("`providers.{name}` must hold fields, such as `model`"),
            };
            let fields =
                Self { shared: shared.clone(), specific: normalised(&specific), as_written: specific };
            all.insert(name, fields);
        }
        Ok(all)
    }

    pub fn get(&self, key: &str) -> &Value {
        self.specific.get(key).or(self.shared.get(key)).unwrap_or(&Value::Null)
    }

    /// The assistant's own fields that mean nothing to Cordon.
    pub fn extra(&self, known: &[&str]) -> Object {
        let mut extra = self.as_written.clone();
        extra.retain(|key, _| !known.contains(&crate::files::name_of(key).as_str()));
        extra
    }

    pub fn text(&self, key: &str) -> Result<Option<String>> {
        Ok(match self.get(key) {
            Value::Null => None,
            Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
            Value::Array(_) | Value::Object(_) => bail!("`{key}` must be text"),
            other => Some(other.to_string()),
        })
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>> {
        Ok(match self.text(key).ok().map(|text| text.map(|text| text.to_lowercase())) {
            Some(None) => None,
            Some(Some(word)) if ["true", "yes", "on"].contains(&word.as_str()) => Some(true),
            Some(Some(word)) if ["false", "no", "off"].contains(&word.as_str()) => Some(false),
            _ => bail!("`{key}` must be true or false"),
        })
    }

    pub fn model(&self) -> Result<Option<Model>> {
        let kind = if self.specific.contains_key("model") { Model::Own } else { Model::Shared };
        Ok(self.text("model")?.map(kind))
    }

    pub fn description(&self, body: &str, warnings: &mut Vec<String>) -> Result<String> {
        let description = self.text("description")?.unwrap_or_else(|| {
            warnings.push("it has no `description`, so its first line stands in".into());
            text::line(body.lines().next().unwrap_or_default().trim_start_matches('#'), 100)
        });
        Ok(text::line(&description, MAX_DESCRIPTION))
    }
}

/// One text counts as a list of one.
pub fn texts(value: &Value, key: &str) -> Result<Vec<String>> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let text = |item: &Value| match item {
        Value::String(text) => Ok(text.trim().into()),
        _ => bail!("`{key}` must be a list of texts"),
    };
    items.iter().filter(|item| !item.is_null()).map(text).collect()
}

fn normalised(fields: &Object) -> Object {
    let set = fields.iter().filter(|(_, value)| !value.is_null());
    set.map(|(key, value)| (crate::files::name_of(key), value.clone())).collect()
}

fn warn_of_unknown(fields: &Object, known: &[&str], warnings: &mut Vec<String>) {
    for key in fields.keys().filter(|key| !known.contains(&key.as_str())) {
        let close = text::did_you_mean(key, known.iter().copied());
        warnings.push(format!("`{}` is passed on only under `providers`{close}", text::line(key, 60)));
    }
}
