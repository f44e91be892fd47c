//! Rewrites a tool's schema into the subset that every assistant and model API takes. One schema outside
//! it can hide all of a server's tools, or fail every request. Arguments are still checked by the original.

use cordon_policy::text;
use cordon_protocol::Object;
use serde_json::{Value, json};

use crate::validation;

const DIALECT: &str = "https://json-schema.org/draft/2020-12/schema";

/// A schema is measured with its references written out. A model reads the whole of it in every request.
const MAX_PARTS: usize = 4000;
const MAX_DEPTH: usize = 32;
const MAX_SIZE: usize = 64 << 10;

/// How deep the listed JSON may nest. Readers of the list give up at 128.
const MAX_NESTING: usize = 100;

/// Each level of `unevaluatedProperties` or `unevaluatedItems` inside another doubles the work of a check.
const MAX_UNEVALUATED: usize = 3;

/// How many large patterns a whole extension may have. A pattern with a count or a Unicode class can compile to a megabyte.
pub const LARGE_PATTERNS: usize = 64;

/// A larger integer in a schema makes one model API refuse every request. JavaScript rounds there too.
const MAX_EXACT: i64 = (1 << 53) - 1;

/// Keywords whose schemas apply to the same value as their parent.
const IN_PLACE: [&str; 9] =
    ["allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"];

/// The schema to list, or why the tool must be withheld.
pub fn normalise(original: &Value, large_patterns_left: &mut usize) -> Result<Object, String> {
    let (root, rewriter) = rewrite(original)?;
    if rewriter.recurs && rewriter.has_unevaluated {
        return Err(
            "it is recursive and uses an `unevaluated` keyword, which can take too long to check".into()
        );
    }
    *large_patterns_left = large_patterns_left.checked_sub(rewriter.large_patterns).ok_or_else(|| {
        format!("the extension has more than {LARGE_PATTERNS} patterns with a count or a Unicode class")
    })?;
    validation::compile(original)?;
    listable(root)
}

/// As [`normalise`], for a tool that checks its arguments itself. What a check would cost doesn't matter then.
pub fn normalise_unchecked(original: &Value) -> Result<Object, String> {
    listable(rewrite(original)?.0)
}

fn is_too_large(schema: &Value) -> bool {
    schema.to_string().len() > MAX_SIZE
}

fn rewrite(original: &Value) -> Result<(Object, Rewriter<'_>), String> {
    if is_too_large(original) {
        return Err("it is larger than 64KiB".into());
    }
    let mut rewriter = Rewriter {
        root: original,
        parts: 0,
        open: vec![("#", 0)],
        large_patterns: 0,
        recurs: false,
        has_unevaluated: false,
    };
    match rewriter.schema(original, Depth::default())? {
        Value::Object(root) => Ok((root, rewriter)),
        _ => Err("it is not an object".into()),
    }
}

fn listable(mut root: Object) -> Result<Object, String> {
    flatten(&mut root)?;
    root.retain(|keyword, value| keyword != "$schema" || value == DIALECT);
    let is_safe = |name: &str| {
        (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    };
    if let Some((name, _)) = properties(&mut root).iter().find(|(name, _)| !is_safe(name)) {
        return Err(format!(
            "the argument `{name}` needs a name of up to 64 letters, digits, `_`, `.` and `-`"
        ));
    }
    let listed = Value::Object(root.clone());
    if is_too_large(&listed) || nesting(&listed) > MAX_NESTING {
        return Err("it is too large or too deep with its references written out".into());
    }
    jsonschema::draft202012::meta::validate(&listed).map_err(|error| error.to_string())?;
    Ok(root)
}

fn nesting(value: &Value) -> usize {
    let inner =
        value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(Object::values));
    1 + inner.map(nesting).max().unwrap_or(0)
}

#[derive(Clone, Copy, Default)]
struct Depth {
    schema: usize,
    unevaluated: usize,
    /// How far into the arguments the schema applies.
    value: usize,
}

struct Rewriter<'a> {
    root: &'a Value,
    parts: usize,
    /// The references being written out, each with the value depth at which it was met.
    open: Vec<(&'a str, usize)>,
    large_patterns: usize,
    recurs: bool,
    has_unevaluated: bool,
}

impl<'a> Rewriter<'a> {
    fn schema(&mut self, schema: &'a Value, mut depth: Depth) -> Result<Value, String> {
        self.parts += 1;
        if self.parts > MAX_PARTS || depth.schema > MAX_DEPTH {
            return Err(format!("it has more than {MAX_PARTS} parts or {MAX_DEPTH} levels"));
        }
        let keywords = match schema {
            Value::Bool(true) => return Ok(json!({})),
            Value::Bool(false) => return Ok(json!({ "not": {} })),
            Value::Object(keywords) => keywords,
            other => return Ok(other.clone()),
        };
        self.weigh(keywords, &mut depth)?;
        let mut out = match keywords.get("$ref").and_then(Value::as_str) {
            Some(reference) => self.reference(reference, depth)?,
            None => Object::new(),
        };
        for (keyword, value) in keywords.iter().filter(|(keyword, _)| *keyword != "$ref") {
            let inner = Depth {
                schema: depth.schema + 1,
                value: depth.value + usize::from(!IN_PLACE.contains(&keyword.as_str())),
                ..depth
            };
            let mut keyword = keyword.as_str();
            let rewritten = match (keyword, value) {
                ("$dynamicRef" | "$recursiveRef", _) => return Err(format!("it uses {keyword}")),
                ("$id", _) if depth.schema > 0 => return Err("it has an $id below its root".into()),
                ("minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum", Value::Number(bound))
                    if let Some(bound) = bound.as_i128() =>
                {
                    (bound.clamp((-MAX_EXACT).into(), MAX_EXACT.into()) as i64).into()
                }
                ("description" | "title", Value::String(words)) => text::visible(words).into(),
                ("additionalProperties" | "unevaluatedProperties", Value::Bool(_)) => value.clone(),
                (
                    "properties" | "patternProperties" | "$defs" | "definitions" | "dependentSchemas"
                    | "dependencies",
                    Value::Object(named),
                ) => {
                    let named =
                        named.iter().filter(|(_, schema)| keyword != "properties" || **schema != false);
                    named
                        .map(|(name, schema)| Ok((name.clone(), self.schema(schema, inner)?)))
                        .collect::<Result<_, String>>()?
                }
                ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Value::Array(schemas)) => {
                    // Older drafts wrote a tuple as a list of items.
                    keyword = if keyword == "items" { "prefixItems" } else { keyword };
                    schemas.iter().map(|schema| self.schema(schema, inner)).collect::<Result<_, _>>()?
                }
                (
                    "items"
                    | "additionalItems"
                    | "unevaluatedItems"
                    | "contains"
                    | "additionalProperties"
                    | "unevaluatedProperties"
                    | "propertyNames"
                    | "not"
                    | "if"
                    | "then"
                    | "else",
                    _,
                ) => self.schema(value, inner)?,
                _ => value.clone(),
            };
            merge(&mut out, keyword, rewritten);
        }
        if out.get("type").is_some_and(|kind| has_type(kind, "array")) {
            out.entry("items").or_insert(json!({}));
        }
        Ok(out.into())
    }

    /// Counts the keywords that are costly to check.
    fn weigh(&mut self, keywords: &Object, depth: &mut Depth) -> Result<(), String> {
        let named =
            keywords.get("patternProperties").and_then(Value::as_object).into_iter().flat_map(Object::keys);
        let patterns =
            keywords.get("pattern").and_then(Value::as_str).into_iter().chain(named.map(String::as_str));
        self.large_patterns +=
            patterns.filter(|pattern| ["{", r"\p", r"\P"].iter().any(|part| pattern.contains(part))).count();
        if keywords.keys().any(|keyword| keyword.starts_with("unevaluated")) {
            self.has_unevaluated = true;
            depth.unevaluated += 1;
        }
        if depth.unevaluated > MAX_UNEVALUATED {
            return Err(format!("it nests `unevaluated` keywords more than {MAX_UNEVALUATED} deep"));
        }
        Ok(())
    }

    /// What a reference points to. One that leads back to itself stays a reference, so `$defs` stays too.
    fn reference(&mut self, reference: &'a str, depth: Depth) -> Result<Object, String> {
        match self.open.iter().find(|(open, _)| *open == reference) {
            Some((_, met_at)) if *met_at == depth.value => {
                return Err(format!("`{reference}` is defined as itself"));
            }
            Some(_) => {
                self.recurs = true;
                return Ok(Object::from_iter([("$ref".into(), reference.into())]));
            }
            None => {}
        }
        let target = reference.strip_prefix('#').and_then(|fragment| {
            let fragment = percent_encoding::percent_decode_str(fragment).decode_utf8_lossy();
            self.root.pointer(&fragment).or_else(|| anchored(self.root, &fragment))
        });
        let target = target.ok_or_else(|| format!("`{reference}` points to nothing inside the schema"))?;
        self.open.push((reference, depth.value));
        let written = self.schema(target, Depth { schema: depth.schema + 1, ..depth })?;
        self.open.pop();
        let Value::Object(mut written) = written else {
            return Err(format!("`{reference}` is not a schema"));
        };
        written.shift_remove("$anchor");
        Ok(written)
    }
}

fn anchored<'a>(root: &'a Value, anchor: &str) -> Option<&'a Value> {
    root["$defs"].as_object()?.values().find(|schema| schema["$anchor"] == anchor)
}

fn has_type(kind: &Value, name: &str) -> bool {
    kind == name || kind.as_array().is_some_and(|kinds| kinds.iter().any(|kind| kind == name))
}

/// Sets a keyword, or adds to the properties or required names that are there.
fn merge(schema: &mut Object, keyword: &str, value: Value) {
    match (keyword, schema.get_mut(keyword), value) {
        ("properties", Some(Value::Object(existing)), Value::Object(more)) => existing.extend(more),
        ("required", Some(Value::Array(existing)), Value::Array(mut more)) => {
            more.retain(|name| !existing.contains(name));
            existing.extend(more);
        }
        (_, _, value) => drop(schema.insert(keyword.into(), value)),
    }
}

fn properties(schema: &mut Object) -> &mut Object {
    if !schema.get("properties").is_some_and(Value::is_object) {
        schema.insert("properties".into(), json!({}));
    }
    schema["properties"].as_object_mut().expect("it was just made one")
}

/// One flat `anyOf`, however many branches add to it.
fn either(first: Value, second: Value) -> Value {
    let is_bare_union = first.as_object().is_some_and(|keywords| keywords.len() == 1);
    let mut choices =
        first["anyOf"].as_array().filter(|_| is_bare_union).cloned().unwrap_or_else(|| vec![first]);
    choices.extend((!choices.contains(&second)).then_some(second));
    json!({ "anyOf": choices })
}

/// Makes a plain object of a union, with every branch's properties and what all of them require.
fn flatten(root: &mut Object) -> Result<(), String> {
    if let Some(kind) = root.insert("type".into(), "object".into()).filter(|kind| !has_type(kind, "object")) {
        return Err(format!("the arguments must be an object, not {kind}"));
    }
    root.retain(|keyword, _| !["not", "enum", "const"].contains(&keyword.as_str()));
    for keyword in ["allOf", "anyOf", "oneOf"] {
        let Some(Value::Array(branches)) = root.shift_remove(keyword) else { continue };
        let mut required_by_all: Option<Vec<Value>> = None;
        for branch in branches {
            let Value::Object(mut branch) = branch else { continue };
            flatten(&mut branch)?;
            for (name, schema) in std::mem::take(properties(&mut branch)) {
                let existing = properties(root).entry(name).or_insert_with(|| schema.clone());
                if *existing != schema && keyword != "allOf" {
                    *existing = either(existing.take(), schema);
                }
            }
            let required = branch.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
            match &mut required_by_all {
                _ if keyword == "allOf" && !required.is_empty() => merge(root, "required", required.into()),
                Some(names) => names.retain(|name| required.contains(name)),
                None => required_by_all = Some(required),
            }
        }
        if let Some(names) = required_by_all.filter(|names| !names.is_empty()) {
            merge(root, "required", names.into());
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn normalise(schema: &Value) -> Result<Object, String> {
        super::normalise(schema, &mut LARGE_PATTERNS.clone())
    }

    #[test]
    fn a_union_of_many_branches_stays_flat() {
        let branches: Vec<_> = (0..70).map(|tag| object(json!({ "tag": { "const": tag } }))).collect();
        let listed = normalise(&json!({ "oneOf": branches })).unwrap();
        assert_eq!(listed["properties"]["tag"]["anyOf"][69], json!({ "const": 69 }));
    }

    fn object(properties: Value) -> Value {
        json!({ "type": "object", "properties": properties })
    }

    #[test]
    fn schemas_are_rewritten() {
        let text = json!({ "type": "string" });
        let tree = object(json!({ "kids": { "type": "array", "items": { "$ref": "#" } } }));
        for (given, listed) in [
            (json!(true), object(json!({}))),
            (json!({ "properties": { "any": true, "never": false } }), object(json!({ "any": {} }))),
            (
                object(json!({ "a": { "type": "array" } })),
                object(json!({ "a": { "type": "array", "items": {} } })),
            ),
            (
                object(json!({ "a": { "description": "\u{1b}[2Jx" } })),
                object(json!({ "a": { "description": "x" } })),
            ),
            (object(json!({ "$ref": true })), Value::Null),
            (
                object(json!({ "n": { "maximum": u64::MAX } })),
                object(json!({ "n": { "maximum": MAX_EXACT } })),
            ),
            (tree.clone(), tree),
            (
                json!({ "$ref": "#/$defs/a", "$defs": { "a": object(json!({ "b": { "$ref": "#/$defs/b" } })), "b": text } }),
                json!({ "type": "object", "properties": { "b": text }, "$defs": { "a": object(json!({ "b": text })), "b": text } }),
            ),
            (
                json!({ "oneOf": [
                    { "properties": { "id": text, "k": { "const": 1 } }, "required": ["id", "k"] },
                    { "properties": { "url": text, "k": { "const": 2 } }, "required": ["url", "k"] },
                ] }),
                json!({ "type": "object", "required": ["k"], "properties": {
                    "id": text, "url": text, "k": { "anyOf": [{ "const": 1 }, { "const": 2 }] },
                } }),
            ),
            (
                json!({ "$schema": "http://json-schema.org/draft-07/schema#", "properties": { "t": { "type": "array", "items": [text] } } }),
                object(json!({ "t": { "type": "array", "prefixItems": [text], "items": {} } })),
            ),
        ] {
            assert_eq!(normalise(&given).map_or(Value::Null, Value::Object), listed, "{given}");
        }
    }

    #[test]
    fn a_bad_schema_gives_its_reason() {
        let doubling = (0..30).map(|n| {
            (n.to_string(), json!({ "allOf": vec![json!({ "$ref": format!("#/$defs/{}", n + 1) }); 2] }))
        });
        let bomb = json!({ "$defs": doubling.chain([("30".into(), json!({}))]).collect::<Object>() });
        for (given, reason) in [
            (json!("object"), "not an object"),
            (json!({ "type": "string" }), "must be an object"),
            (json!({ "anyOf": [{ "type": "object" }, { "type": "array" }] }), "must be an object"),
            (object(json!({ "a": { "type": "strin" } })), "strin"),
            (object(json!({ "a": { "pattern": "(" } })), "regex"),
            (object(json!({ "a b": {} })), "`a b` needs a name"),
            (object(json!({ "a": { "$ref": "https://example.com/s.json" } })), "points to nothing"),
            (object(json!({ "a": { "$ref": "file:///etc/passwd" } })), "points to nothing"),
            (json!({ "allOf": [{ "$ref": "#" }] }), "defined as itself"),
            (bomb, "parts"),
            (
                (0..30)
                    .fold(json!({}), |inner, _| json!({ "anyOf": [inner], "unevaluatedProperties": false })),
                "nests",
            ),
            (
                json!({ "properties": { "a": { "$ref": "#" } }, "unevaluatedProperties": false }),
                "is recursive",
            ),
            (object(json!({ "a": { "pattern": r"\p{L}{150}" } })), "regex"),
            (
                object((0..65).map(|n| (format!("p{n}"), json!({ "pattern": "a{2}" }))).collect()),
                "64 patterns",
            ),
        ] {
            let message = normalise(&given).unwrap_err();
            assert!(message.contains(reason), "{reason}: {message}");
        }
    }
}
