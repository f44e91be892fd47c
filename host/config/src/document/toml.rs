use anyhow::{Context, Result, anyhow};
use serde::Serialize;
use serde_json::Value;
use toml_edit::ser::ValueSerializer;
use toml_edit::{Array, DocumentMut, Item, Table, TableLike};

use super::{Step, steps};

pub fn parse(text: &str) -> Result<Value> {
    // The library's own message quotes the line, which may hold a secret.
    let table: toml::Table = toml::from_str(text).map_err(|error| {
        let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
        anyhow!("{} on line {}", error.message(), 1 + before.matches('\n').count())
    })?;
    Ok(serde_json::to_value(table)?)
}

/// New tables go last, below any closing comments, which may be settings that the user will switch on again.
struct End {
    position: isize,
    comments: String,
}

pub fn patch(text: &str, old: &Value, new: &Value) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    let mut end = End {
        position: text.len() as isize,
        comments: document.trailing().as_str().unwrap_or_default().into(),
    };
    patch_table(document.as_table_mut(), false, old, new, &mut end).context("TOML can't hold that value")?;
    document.set_trailing(end.comments);
    Ok(document.to_string())
}

fn patch_table(
    table: &mut dyn TableLike,
    is_inline: bool,
    old: &Value,
    new: &Value,
    end: &mut End,
) -> Option<()> {
    let (old, new) = (old.as_object()?, new.as_object()?);
    for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
        match (table.get_mut(key), old.get(key), value) {
            (Some(item), Some(old @ Value::Object(_)), Value::Object(_)) => {
                let is_inline = item.is_inline_table();
                patch_table(item.as_table_like_mut()?, is_inline, old, value, end)?;
            }
            (Some(item), Some(Value::Array(old)), Value::Array(new)) => {
                patch_array(item.as_array_mut()?, old, new)?
            }
            (Some(Item::Value(held)), _, _) => {
                let decor = held.decor().clone();
                *held = inline(value)?;
                *held.decor_mut() = decor;
            }
            _ if is_inline => drop(table.insert(key, Item::Value(inline(value)?))),
            _ => drop(table.insert(key, item(value, end)?)),
        }
    }
    old.keys().filter(|key| !new.contains_key(*key)).for_each(|key| drop(table.remove(key)));
    Some(())
}

fn patch_array(array: &mut Array, old: &[Value], new: &[Value]) -> Option<()> {
    let mut shift = 0;
    for step in steps(old, new) {
        match step {
            Step::Change(_, to) => drop(array.replace(to, inline(&new[to])?)),
            Step::Remove(at) => {
                array.remove(at.checked_add_signed(shift)?);
                shift -= 1;
            }
            Step::Insert(at) => {
                array.insert(at, inline(&new[at])?);
                shift += 1;
            }
        }
    }
    Some(())
}

fn item(value: &Value, end: &mut End) -> Option<Item> {
    let Value::Object(members) = value else { return inline(value).map(Item::Value) };
    let mut table = Table::new();
    table.set_implicit(!members.is_empty());
    end.position += 1;
    table.set_position(Some(end.position));
    let has_header = members.is_empty() || members.values().any(|member| !member.is_object());
    if has_header && end.comments.contains('#') {
        table.decor_mut().set_prefix(format!("{}\n\n", std::mem::take(&mut end.comments).trim_end()));
    }
    for (key, value) in members {
        table.insert(key, item(value, end)?);
    }
    Some(Item::Table(table))
}

/// None for a value with a null in it, which TOML lacks.
fn inline(value: &Value) -> Option<toml_edit::Value> {
    value.serialize(ValueSerializer::new()).ok()
}
