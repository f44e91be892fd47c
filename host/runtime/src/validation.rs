//! Checks arguments against a stranger's schema, which may have been made to be slow or to overflow the stack.
//! [`crate::schema`] bounds what can be seen at install. Recursion depends on the arguments, and is bounded here.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use cordon_policy::text;
use jsonschema::{Keyword, PatternOptions, ValidationError, Validator};
use serde_json::{Value, json};

/// This many faults are enough for a model to mend its call in one go.
const FAULTS_SHOWN: usize = 5;

/// The bytes that each compiled pattern may take. `^.{1,1000}$` just fits.
const PATTERN_MEMORY: usize = 1 << 20;

/// References followed for one call. A tree with this many nodes is larger than arguments may be by default.
const MAX_REFERENCES: u32 = 200_000;

/// A check may use half of a thread's stack.
const MAX_STACK: usize = 1 << 20;

const STEP: &str = "x-cordon-step";

thread_local! {
    /// The references left, and where the stack stood when the check began.
    static BUDGET: Cell<(u32, usize)> = const { Cell::new((0, 0)) };
}

pub fn compile(schema: &Value) -> Result<Validator, String> {
    let mut counted = schema.clone();
    count_references(&mut counted);
    let patterns = PatternOptions::fancy_regex().backtrack_limit(100_000).size_limit(PATTERN_MEMORY);
    let options = jsonschema::options().with_pattern_options(patterns.dfa_size_limit(PATTERN_MEMORY));
    let options = options.with_keyword(STEP, |_, _, _| Ok(Box::new(Step)));
    options.build(&counted).map_err(|error| error.to_string())
}

/// Whether checking small arguments against this schema is sure to take microseconds.
pub fn is_quick(schema: &str) -> bool {
    !["\"pattern", "\"$ref\"", "\"unevaluated", "\"format\""].iter().any(|keyword| schema.contains(keyword))
}

/// The error says what is wrong, and where.
pub fn check(validator: &Validator, arguments: &Value) -> Result<(), String> {
    let within_budget = |work: &dyn Fn() -> Option<String>| {
        BUDGET.set((MAX_REFERENCES, stack_position()));
        catch_unwind(AssertUnwindSafe(work))
            .unwrap_or(Some("they are too deep for the tool's schema to check".into()))
    };
    let faults = || {
        let faults = validator.iter_errors(arguments).take(FAULTS_SHOWN).map(|fault| {
            // The value itself may be megabytes long.
            let place = fault.instance_path().to_string();
            let what = fault.masked_with("the value").to_string();
            text::line(&if place.is_empty() { what } else { format!("{place}: {what}") }, 400)
        });
        faults.collect::<Vec<_>>().join("; ")
    };
    within_budget(&|| (!validator.is_valid(arguments)).then(faults)).map_or(Ok(()), Err)
}

/// Puts a [`Step`] in front of every reference, wherever it stands, since a reference can point anywhere.
fn count_references(schema: &mut Value) {
    match schema {
        Value::Array(items) => items.iter_mut().for_each(count_references),
        Value::Object(keywords) => {
            keywords.values_mut().for_each(count_references);
            let can_move = keywords.get("allOf").is_none_or(Value::is_array);
            let has_reference = keywords.get("$ref").is_some_and(Value::is_string);
            if has_reference && can_move {
                let reference = keywords.shift_remove("$ref");
                let all =
                    keywords.entry("allOf").or_insert(json!([])).as_array_mut().expect("it was checked");
                all.extend([json!({ STEP: true }), json!({ "$ref": reference })]);
            }
        }
        _ => {}
    }
}

fn stack_position() -> usize {
    let marker = 0_u8;
    std::hint::black_box(&raw const marker).addr()
}

/// Accepts any value, and unwinds out of the check once the budget is spent. Failing would not do: the
/// validator would go on to the next branch.
struct Step;

impl<'i> Keyword<'i> for Step {
    fn validate(&self, instance: &'i Value) -> Result<(), ValidationError<'i>> {
        self.is_valid(instance);
        Ok(())
    }

    fn is_valid(&self, _: &'i Value) -> bool {
        let (left, start) = BUDGET.get();
        if left == 0 || start.abs_diff(stack_position()) > MAX_STACK {
            resume_unwind(Box::new(()));
        }
        BUDGET.set((left - 1, start));
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nested(depth: usize, innermost: Value) -> Value {
        (0..depth).fold(innermost, |inner, _| json!({ "x": inner }))
    }

    #[test]
    fn an_ordinary_recursive_schema_is_checked_all_the_way_down() {
        let tree = compile(&json!({ "type": "object", "properties": { "x": { "$ref": "#" } } })).unwrap();
        assert_eq!(check(&tree, &nested(50, json!({}))), Ok(()));
        let fault = check(&tree, &nested(3, json!(1))).unwrap_err();
        assert!(fault.starts_with("/x/x/x: the value is not of type"));
    }

    #[test]
    fn recursion_that_doubles_or_runs_deep_ends() {
        let link = json!({ "properties": { "x": { "$ref": "#" } } });
        let doubling = json!({ "type": "object", "allOf": [link, link] });
        let deep =
            (0..28).fold(link, |inner, _| json!({ "anyOf": [inner, { "type": "null" }], "type": "object" }));
        let fault = check(&compile(&doubling).unwrap(), &nested(100, json!(1))).unwrap_err();
        assert!(fault.contains("too deep"));
        assert!(check(&compile(&deep).unwrap(), &nested(120, json!(1))).is_err());
    }
}
