//! A place in a JSON file, for a note that names its line.

use std::cell::OnceCell;
use std::rc::Rc;

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;

#[derive(Clone)]
pub struct Place<'a> {
    file: &'a str,
    text: &'a str,
    /// Most files get no note, so they are parsed for their lines only on need.
    parsed: Rc<OnceCell<Option<Value<'a>>>>,
    path: Vec<Step>,
}

#[derive(Clone)]
enum Step {
    Key(String),
    Index(usize),
}

impl<'a> Place<'a> {
    pub fn new(file: &'a str, text: &'a str) -> Self {
        Self { file, text, parsed: Rc::default(), path: Vec::new() }
    }

    pub fn key(&self, key: &str) -> Self {
        self.then(Step::Key(key.into()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.then(Step::Index(index))
    }

    pub fn note(&self, what: &str) -> String {
        let line = self.line().map(|line| format!(":{line}")).unwrap_or_default();
        format!("{}{line}: {what}", self.file)
    }

    fn then(&self, step: Step) -> Self {
        let mut place = self.clone();
        place.path.push(step);
        place
    }

    /// None if the text doesn't have the place, as when a marketplace declares a plugin's hooks.
    fn line(&self) -> Option<usize> {
        let parse =
            || jsonc_parser::parse_to_ast(self.text, &Default::default(), &Default::default()).ok()?.value;
        let mut value = self.parsed.get_or_init(parse).as_ref()?;
        for step in &self.path {
            value = match (step, value) {
                (Step::Key(key), Value::Object(object)) => &object.get(key)?.value,
                (Step::Index(index), Value::Array(array)) => array.elements.get(*index)?,
                _ => return None,
            };
        }
        Some(self.text[..value.start()].matches('\n').count() + 1)
    }
}
