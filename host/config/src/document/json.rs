use anyhow::{Context, Result};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::{Step, Syntax, steps};

fn options(syntax: Syntax) -> ParseOptions {
    ParseOptions {
        allow_comments: true,
        allow_trailing_commas: syntax == Syntax::LooseJson,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    }
}

/// While the library has the text, this stands for the `\u` of half a character, which it would refuse.
const HALF: &str = r"\uFDd0\uFdD1";

fn tree(text: &str, syntax: Syntax) -> Result<CstRootNode> {
    let (mut masked, mut from) = (String::with_capacity(text.len()), 0);
    for at in cordon_policy::text::lone_surrogates(text.as_bytes()) {
        masked.extend([&text[from..at], HALF]);
        from = at + 2;
    }
    Ok(CstRootNode::parse(&(masked + &text[from..]), &options(syntax))?)
}

pub fn parse(text: &str, syntax: Syntax) -> Result<Value> {
    let root = tree(text, syntax)?;
    Ok(root.to_serde_value().unwrap_or(Value::Object(Default::default())))
}

pub fn has_comments(text: &str) -> bool {
    fn among(nodes: Vec<CstNode>) -> bool {
        nodes.iter().any(|node| node.is_comment() || among(node.children()))
    }
    tree(text, Syntax::LooseJson).is_ok_and(|root| among(root.children()))
}

pub fn patch(text: &str, syntax: Syntax, old: &Value, new: &Value) -> Result<String> {
    let root = tree(text, syntax)?;
    patch_object(&root.object_value_or_set(), old, new).context("its value is not what was read")?;
    Ok(root.to_string().replace(HALF, r"\u"))
}

/// None if it can't be changed from within, and has to be replaced.
fn patch_node(node: &CstNode, old: &Value, new: &Value) -> Option<()> {
    match (old, new) {
        _ if old == new => Some(()),
        (Value::Object(_), Value::Object(_)) => patch_object(&node.as_object()?, old, new),
        (Value::Array(old), Value::Array(new)) => patch_array(&node.as_array()?, old, new),
        _ => None,
    }
}

fn patch_object(object: &CstObject, old: &Value, new: &Value) -> Option<()> {
    let (old, new) = (old.as_object()?, new.as_object()?);
    let named = |key: &str| {
        let mut properties = object.properties();
        properties.retain(|property| property.decoded_name().as_deref() == Some(key));
        properties
    };
    for (key, value) in new.iter().filter(|(key, value)| old.get(*key) != Some(value)) {
        // Of two with one name, the last counts.
        match named(key).pop().zip(old.get(key)) {
            None => drop(object.append(key, input(value))),
            Some((property, old)) if patch_node(&property.value()?, old, value).is_some() => {}
            Some((property, _)) => property.set_value(input(value)),
        }
    }
    for key in old.keys().filter(|key| !new.contains_key(*key)) {
        named(key).into_iter().for_each(|property| property.remove());
    }
    Some(())
}

fn patch_array(array: &CstArray, old: &[Value], new: &[Value]) -> Option<()> {
    let elements = array.elements();
    for step in steps(old, new) {
        match step {
            Step::Change(from, to) if patch_node(&elements[from], &old[from], &new[to]).is_some() => {}
            Step::Change(from, to) => {
                array.insert(to, input(&new[to]));
                elements[from].clone().remove();
            }
            Step::Remove(at) => elements[at].clone().remove(),
            Step::Insert(at) => drop(array.insert(at, input(&new[at]))),
        }
    }
    Some(())
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(value) => CstInputValue::Number(value.to_string()),
        Value::String(value) => CstInputValue::String(value.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}
