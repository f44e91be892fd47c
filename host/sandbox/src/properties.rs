//! What must hold for any input. Each function panics where it doesn't.

use jsonschema::Validator;
use serde_json::{Value, json};
use wasmtime::Engine;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, Type, Val};

use crate::plain::docs::Docs;
use crate::plain::{from_json, schema, to_json};

/// A function can pass these only under a name.
const NAMED: &str = r#"
    (type $e (enum "a" "b")) (import "enum" (type $enum (eq $e)))
    (type $f (flags "a" "b")) (import "flags" (type $flags (eq $f)))
    (type $r (record (field "a" u8) (field "b" (option string)))) (import "record" (type $record (eq $r)))
    (type $v (variant (case "a") (case "ok" $record) (case "err" (option s64))))
    (import "variant" (type $variant (eq $v)))"#;

#[rustfmt::skip]
const TYPES: &[&str] = &[
    "bool", "u8", "s8", "u16", "s16", "u32", "s32", "u64", "s64", "f32", "f64", "char", "string",
    "$enum", "$flags", "$record", "$variant", "(result)", "(result u64 (error string))",
    "(list u8)", "(list f32)", "(list (option char))", "(tuple s8 string)",
    "(option $enum)", "(option $variant)", "(option (option u64))", "(option (option (option bool)))",
];

/// How the messages end for what a schema can't rule out.
const BEYOND_SCHEMAS: [&str; 4] = ["base64", "32 bits", "18446744073709551615", "9223372036854775807"];

thread_local! {
    /// Each type, with the schema of a function whose one parameter, `v`, has it.
    static SIGNATURES: Vec<(Type, Validator)> = signatures();
}

/// The input is JSON values in a row. Each is given to every type, alone and inside others. What fits a schema becomes a
/// WIT value, and comes back as JSON that means the same and fits the schema too.
pub fn wit_json(input: &[u8]) {
    let stream = serde_json::Deserializer::from_slice(input).into_iter::<Value>();
    let values: Vec<Value> = stream.map_while(Result::ok).collect();
    let mut candidates = vec![json!(values), json!({ "a": values.first(), "b": values.get(1) })];
    for value in values {
        candidates.extend(["ok", "err"].map(|tag| json!({ "tag": tag, "value": value })));
        candidates.extend([json!({ "some": value }), value]);
    }
    SIGNATURES.with(|signatures| {
        for candidate in candidates {
            let arguments = json!({ "v": candidate });
            for (kind, validator) in signatures.iter().filter(|(_, validator)| validator.is_valid(&arguments))
            {
                there_and_back(&arguments, kind, validator);
            }
        }
    });
}

fn there_and_back(arguments: &Value, kind: &Type, validator: &Validator) {
    let value = match to_wit(arguments, kind) {
        Ok(value) => value,
        Err(why) => {
            assert!(BEYOND_SCHEMAS.iter().any(|end| why.ends_with(end)), "{arguments} fits, yet {why}");
            return;
        }
    };
    let sent = json!({ "v": to_json::value(value.clone(), kind) }).to_string();
    let returned: Value = serde_json::from_str(&sent).unwrap();
    assert!(validator.is_valid(&returned), "{arguments} came back as {returned}, which doesn't fit");
    assert!(means_the_same(arguments, &returned), "{arguments} came back as {returned}");
    assert_eq!(to_wit(&returned, kind), Ok(value));
}

fn to_wit(arguments: &Value, kind: &Type) -> Result<Val, String> {
    from_json::field(arguments.as_object().unwrap(), "v", kind).map_err(|mismatch| mismatch.to_string())
}

/// A field that is left out is null, an integer has several spellings, and a float may have been cut to 32 bits.
fn means_the_same(given: &Value, returned: &Value) -> bool {
    let integer = |value: &Value| match value {
        Value::String(digits) => digits.parse::<i128>().ok(),
        Value::Number(number) => number.as_i128().or(number.as_f64().map(|float| float as i128)),
        _ => None,
    };
    let narrow = |value: &Value| value.as_f64().map(|float| float as f32);
    match (given, returned) {
        (Value::Object(one), Value::Object(other)) => {
            one.keys().chain(other.keys()).all(|key| means_the_same(&given[key], &returned[key]))
        }
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| means_the_same(one, other))
        }
        _ if returned.is_f64() => narrow(given) == narrow(returned),
        _ => given == returned || integer(given).is_some_and(|given| Some(given) == integer(returned)),
    }
}

fn signatures() -> Vec<(Type, Validator)> {
    let import = |(at, kind): (usize, &&str)| format!(r#"(import "t{at}" (func (param "v" {kind})))"#);
    let functions: Vec<String> = TYPES.iter().enumerate().map(import).collect();
    let binary = wat::parse_str(format!("(component {NAMED} {})", functions.join("\n"))).unwrap();
    let engine = Engine::default();
    let component = Component::from_binary(&engine, &binary).unwrap();
    let (shape, docs) = (component.component_type(), Docs::read(&component, None));
    let mut signatures = Vec::new();
    for (_, item) in shape.imports(&engine) {
        if let ComponentItem::ComponentFunc(function) = item.ty {
            let validator =
                jsonschema::validator_for(&schema::of_function(&function, &docs).unwrap()).unwrap();
            let (_, kind) = function.params().next().unwrap();
            signatures.push((kind, validator));
        }
    }
    assert_eq!(signatures.len(), TYPES.len());
    signatures
}

#[cfg(test)]
mod tests {
    #[test]
    fn wit_json() {
        #[rustfmt::skip]
        let pieces = [
            "null ", "true ", "-", "1", "0 ", "127 ", "256 ", "1.0 ", "0.1 ", "16777217 ", "4294967295 ", "1e39 ",
            "9007199254740993 ", "18446744073709551615 ", r#""-9223372036854775808""#, r#""18446744073709551616""#,
            r#""007""#, r#""NaN""#, r#""-Infinity""#, r#""a""#, r#""b""#, r#""😀""#, r#""""#, r#""AP8=""#, "[]",
            r#"{"a":1}"#, r#"{"a":2,"b":"c"}"#, r#"{"tag":"a"}"#, r#"{"tag":"err"}"#, r#"{"some":null}"#,
        ];
        cordon_seeded::run(500, 3, &pieces, super::wit_json);
    }
}
