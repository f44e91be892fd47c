//! Typed values from a workflow's YAML. A fault is noted with its line, and reading goes on.

use std::cell::RefCell;
use std::time::Duration;

use cordon_policy::text;

use super::template;
use super::yaml::{Entry, Node, Value};

/// A count of passes beyond this is a slip of the finger.
pub const MAX_LOOP: u32 = 10_000;

/// One workflow's file, and what is wrong in it.
pub struct Document<'a> {
    lines: Vec<&'a str>,
    pub faults: RefCell<Vec<(usize, String)>>,
}

pub struct Fields<'a> {
    pub document: &'a Document<'a>,
    pub line: usize,
    entries: &'a [Entry],
}

impl<'a> Document<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { lines: text.lines().collect(), faults: RefCell::default() }
    }

    /// Gives none, in place of the value that was wanted.
    pub fn fault<T>(&self, line: usize, why: impl Into<String>) -> Option<T> {
        self.faults.borrow_mut().push((line, why.into()));
        None
    }

    pub fn fields(&'a self, node: &'a Node, what: &str, known: &[&str]) -> Option<Fields<'a>> {
        let Value::Map(entries) = &*node.value else {
            return self.fault(
                node.line,
                format!("{what} is a set of keys, each with a colon and a space: {}", known.join(", ")),
            );
        };
        for entry in entries.iter().filter(|entry| !known.contains(&entry.key.as_str())) {
            let (key, hint) =
                (text::line(&entry.key, 60), text::did_you_mean(&entry.key, known.iter().copied()));
            self.fault::<()>(
                entry.line,
                format!("{what} has no key `{key}`{hint}; it has {}", known.join(", ")),
            );
        }
        Some(Fields { document: self, line: node.line, entries })
    }

    /// Parses a value with placeholders. YAML drops indentation and folds lines, so a fault is found in the file by its text.
    pub fn with_placeholders<T>(
        &self,
        node: &Node,
        source: &str,
        parse: impl FnOnce(&mut Vec<template::Fault>) -> T,
    ) -> T {
        let mut faults = Vec::new();
        let parsed = parse(&mut faults);
        for (span, why) in faults.into_iter().take(20) {
            let (before, written) = (&source[..span.start], &source[span.clone()]);
            let below = self.lines.iter().zip(1..).skip(node.line.saturating_sub(1));
            let mut places = below.flat_map(|(line, number)| line.matches(written).map(move |_| number));
            let line = places.nth(before.matches(written).count()).filter(|_| !written.is_empty());
            self.fault::<()>(line.unwrap_or(node.line), why);
        }
        parsed
    }
}

impl<'a> Fields<'a> {
    pub fn get(&self, key: &str) -> Option<&'a Entry> {
        self.entries.iter().find(|entry| entry.key == key)
    }

    pub fn refuse<T>(&self, key: &str, why: impl Into<String>) -> Option<T> {
        self.document.fault(self.get(key).map_or(self.line, |entry| entry.line), why)
    }

    pub fn text(&self, key: &str) -> Option<&'a str> {
        match &*self.get(key)?.node.value {
            Value::Text { text, .. } if !text.trim().is_empty() => Some(text),
            Value::Text { .. } | Value::Null => self.refuse(key, format!("`{key}` is empty")),
            _ => self.refuse(key, format!("`{key}` takes text; put it on its own line, below `{key}: |`")),
        }
    }

    pub fn optional_text(&self, key: &str) -> &'a str {
        match self.get(key).map(|entry| &*entry.node.value) {
            Some(Value::Text { text, .. }) => text,
            None | Some(Value::Null) => "",
            Some(_) => self.text(key).unwrap_or_default(),
        }
    }

    /// One, or a list of them.
    pub fn texts(&self, key: &str) -> Option<Vec<String>> {
        let node = &self.get(key)?.node;
        let items = if let Value::List(all) = &*node.value { &all[..] } else { std::slice::from_ref(node) };
        let text_of = |item: &Node| match &*item.value {
            Value::Text { text, .. } => Some(text.clone()),
            _ => self.refuse(key, format!("`{key}` takes a list of texts")),
        };
        items.iter().map(text_of).collect()
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        match self.text(key)?.to_lowercase().as_str() {
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" => Some(false),
            _ => self.refuse(key, format!("`{key}` is true or false")),
        }
    }

    pub fn loops(&self) -> Option<u32> {
        let count = self.text("loop")?.trim().parse().ok().filter(|count| (1..=MAX_LOOP).contains(count));
        count.or_else(|| self.refuse("loop", format!("`loop` is a whole number from 1 to {MAX_LOOP}")))
    }

    pub fn timeout(&self) -> Option<Duration> {
        crate::parse_timeout(self.text("timeout")?.trim())
            .map_or_else(|error| self.refuse("timeout", error.to_string()), Some)
    }

    /// The one of these keys that it has.
    pub fn one_of(&self, what: &str, keys: &[&'static str]) -> Option<&'static str> {
        match keys.iter().filter(|key| self.get(key).is_some()).collect::<Vec<_>>()[..] {
            [one] => Some(one),
            [] => self.document.fault(self.line, format!("{what} needs one of {}", keys.join(", "))),
            [first, second, ..] => {
                self.refuse(second, format!("{what} has both `{first}` and `{second}`; it takes one"))
            }
        }
    }
}
