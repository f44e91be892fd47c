//! Components that have never heard of Cordon: each exported function is a tool.
//!
//! `docs/wit.md` gives the JSON form of each WIT type, which the three modules here keep in step.

pub mod docs;
pub mod from_json;
pub mod schema;
pub mod to_json;

use cordon_policy::text;
use cordon_protocol::Object;
use cordon_protocol::package::{ToolExport, Withheld};
use cordon_protocol::tool::{Hints, ToolResult};
use serde_json::Value;
use wasmtime::component::types::{ComponentFunc, ComponentItem};
use wasmtime::component::{Component, Type, Val};

use self::docs::Docs;
use crate::offer::{Offer, OfferedTool};
use crate::program::{Invocation, Program};

/// JavaScript's numbers are exact up to here. Larger integers travel as strings.
const MAX_EXACT: u64 = (1 << 53) - 1;

pub fn offer(program: &Program, wit_docs: Option<&[u8]>) -> Offer {
    let component = program.pre.component();
    let docs = Docs::read(component, wit_docs);
    let functions = exported_functions(component);
    let mut offer = Offer::default();
    for (interface, function, signature) in &functions {
        let is_ambiguous = functions.iter().filter(|(_, other, _)| other == function).count() > 1;
        let short_interface = interface.as_deref().map(short_name);
        let name = match short_interface.filter(|_| is_ambiguous) {
            Some(interface) => format!("{interface}-{function}"),
            None => function.clone(),
        };
        match schema::of_function(signature, &docs) {
            Ok(schema) => offer.tools.push(OfferedTool {
                description: docs
                    .function(short_interface, function)
                    .unwrap_or_else(|| format!("Calls `{function}`.")),
                name,
                schema,
                hints: Hints::default(),
                export: ToolExport::Function { interface: interface.clone(), name: function.clone() },
            }),
            Err(reason) => offer.withheld.push(Withheld { name, reason }),
        }
    }
    offer
}

/// All but those of Cordon's and WASI's own interfaces, and componentize-py's `exports`, which are not tools.
fn exported_functions(component: &Component) -> Vec<(Option<String>, String, ComponentFunc)> {
    let mut functions = Vec::new();
    for (name, export) in component.component_type().exports(component.engine()) {
        match export.ty {
            ComponentItem::ComponentFunc(function) => functions.push((None, name.into(), function)),
            ComponentItem::ComponentInstance(interface)
                if !name.starts_with("cordon:") && !name.starts_with("wasi:") && name != "exports" =>
            {
                for (function_name, export) in interface.exports(component.engine()) {
                    if let ComponentItem::ComponentFunc(function) = export.ty {
                        functions.push((Some(name.into()), function_name.into(), function));
                    }
                }
            }
            _ => {}
        }
    }
    functions
}

/// `ops` for `acme:math/ops@1.0.0`.
fn short_name(interface: &str) -> &str {
    let unversioned = interface.split('@').next().unwrap_or(interface);
    unversioned.rsplit('/').next().unwrap_or(unversioned)
}

pub fn prepare(
    component: &Component,
    interface: Option<&str>,
    name: &str,
    arguments: &Object,
) -> Result<Invocation, String> {
    let parent = interface.and_then(|interface| component.get_export_index(None, interface));
    let Some((ComponentItem::ComponentFunc(function), export)) = component.get_export(parent.as_ref(), name)
    else {
        return Err(format!("the component has no function `{name}`"));
    };
    let arguments = function.params().map(|(name, kind)| from_json::field(arguments, name, &kind));
    let arguments = arguments.collect::<Result<_, _>>().map_err(|mismatch| mismatch.to_string())?;
    Ok(Invocation::Function { export, arguments, has_result: function.results().len() > 0 })
}

/// None if the result has more than `max` bytes.
pub fn to_result(returned: Option<(Val, Type)>, max: usize) -> Option<ToolResult> {
    let (value, is_error) = match returned {
        Some((Val::Result(Ok(value)), Type::Result(kind))) => {
            (value.map(|value| *value).zip(kind.ok()), false)
        }
        Some((Val::Result(Err(value)), Type::Result(kind))) => {
            (value.map(|value| *value).zip(kind.err()), true)
        }
        returned => (returned, false),
    };
    let Some((value, kind)) = value else {
        return Some(if is_error {
            ToolResult::error("the function failed")
        } else {
            ToolResult::text("done")
        });
    };
    let value = to_json::value(value, &kind);
    let text = match &value {
        Value::String(text) => text.clone(),
        other => text::inert_json(other.to_string()),
    };
    let structured = Object::from_iter([((if is_error { "error" } else { "result" }).into(), value)]);
    (text.len() <= max).then(|| ToolResult {
        structured_content: Some(structured.into()),
        is_error,
        ..ToolResult::text(text)
    })
}

/// The cases of a variant, or of a result, which is written as one.
fn cases(kind: &Type) -> Vec<(&str, Option<Type>)> {
    match kind {
        Type::Variant(variant) => variant.cases().map(|case| (case.name, case.ty)).collect(),
        Type::Result(result) => vec![("ok", result.ok()), ("err", result.err())],
        _ => Vec::new(),
    }
}

fn is_option(kind: &Type) -> bool {
    matches!(kind, Type::Option(_))
}

/// The least and greatest value of an integer type.
fn bounds(kind: &Type) -> Option<(i64, u64)> {
    Some(match kind {
        Type::U8 => (0, u8::MAX.into()),
        Type::U16 => (0, u16::MAX.into()),
        Type::U32 => (0, u32::MAX.into()),
        Type::U64 => (0, u64::MAX),
        Type::S8 => (i8::MIN.into(), i8::MAX as u64),
        Type::S16 => (i16::MIN.into(), i16::MAX as u64),
        Type::S32 => (i32::MIN.into(), i32::MAX as u64),
        Type::S64 => (i64::MIN, i64::MAX as u64),
        _ => return None,
    })
}
