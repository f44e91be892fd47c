//! One change to a settings file, with all that it takes to undo it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::setup::{SettingsFile, list_at, object_at};

/// Its `Debug` leaves out the values, which may hold a token.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub file: SettingsFile,
    /// The keys that lead to the object whose member is changed.
    above: Vec<String>,
    key: String,
    pub operation: Operation,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    /// None stands for a member that isn't there.
    Set { before: Option<Value>, after: Option<Value> },
    /// Adds an item to a list.
    Add(Value),
}

impl Edit {
    pub(super) fn set(
        file: &SettingsFile,
        keys: &[&str],
        before: Option<&Value>,
        after: Option<Value>,
    ) -> Self {
        let before = before.filter(|value| !value.is_null()).cloned();
        Self::new(file, keys, Operation::Set { before, after })
    }

    pub(super) fn add(file: &SettingsFile, keys: &[&str], item: &str) -> Self {
        Self::new(file, keys, Operation::Add(item.into()))
    }

    fn new(file: &SettingsFile, keys: &[&str], operation: Operation) -> Self {
        let mut above: Vec<String> = keys.iter().map(|key| (*key).into()).collect();
        let key = above.pop().unwrap_or_default();
        Self { file: file.clone(), above, key, operation }
    }

    /// The member that it changes, as in `mcpServers.github`.
    pub fn place(&self) -> String {
        [&self.above[..], std::slice::from_ref(&self.key)].concat().join(".")
    }

    /// Says whether that changed anything. It fails if the member is no longer what was read.
    pub fn apply(&self, settings: &mut Value) -> Result<bool, String> {
        let present = self.member(settings);
        match &self.operation {
            Operation::Set { after, .. } if present == after.as_ref() => Ok(false),
            Operation::Set { before, after } if present == before.as_ref() => {
                self.put(settings, after).map(|()| true)
            }
            Operation::Set { .. } => Err(format!("`{}` was changed meanwhile", self.place())),
            Operation::Add(item) => {
                let list = list_at(settings, &self.keys_above(), &self.key)?;
                let is_new = !list.contains(item);
                list.extend(is_new.then(|| item.clone()));
                Ok(is_new)
            }
        }
    }

    /// Undoing what was never applied changes nothing. Gives false if someone has put another value there, which stays.
    pub fn undo(&self, settings: &mut Value) -> bool {
        let present = self.member(settings);
        match &self.operation {
            Operation::Set { before, .. } if present == before.as_ref() => true,
            Operation::Set { before, after } => {
                present == after.as_ref() && self.put(settings, before).is_ok()
            }
            Operation::Add(item) => {
                if present.is_some()
                    && let Ok(list) = list_at(settings, &self.keys_above(), &self.key)
                {
                    list.retain(|listed| listed != item);
                }
                true
            }
        }
    }

    fn member<'v>(&self, settings: &'v Value) -> Option<&'v Value> {
        let object = self.above.iter().fold(settings, |value, key| &value[key]);
        object.get(&self.key).filter(|value| !value.is_null())
    }

    fn put(&self, settings: &mut Value, value: &Option<Value>) -> Result<(), String> {
        let object = object_at(settings, &self.keys_above())?;
        match value {
            Some(value) => object.insert(self.key.clone(), value.clone()),
            None => object.shift_remove(&self.key),
        };
        Ok(())
    }

    fn keys_above(&self) -> Vec<&str> {
        self.above.iter().map(String::as_str).collect()
    }
}

impl std::fmt::Debug for Edit {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} in {}", self.place(), self.file.path.display())
    }
}
