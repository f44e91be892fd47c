//! YAML with the line of each value.

use std::collections::HashMap;
use std::rc::Rc;

use saphyr_parser::{Event, Parser, ScalarStyle, Span, StrInput};

const MAX_DEPTH: usize = 64;

/// Of values and their text, with each alias counted as what it stands for.
const MAX_WEIGHT: usize = 8 << 20;

#[derive(Debug, Clone)]
pub struct Node {
    pub line: usize,
    pub value: Rc<Value>,
}

#[derive(Debug)]
pub enum Value {
    Null,
    Text { text: String, is_plain: bool },
    List(Vec<Node>),
    Map(Vec<Entry>),
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub key: String,
    pub line: usize,
    pub node: Node,
}

/// A line, and what is wrong there.
pub type Fault = (usize, String);

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    /// Each with its weight and how deep it goes.
    anchors: HashMap<usize, (Node, usize, usize)>,
    weight: usize,
    deepest: usize,
}

pub fn parse(source: &str) -> Result<Node, Fault> {
    let mut reader =
        Reader { parser: Parser::new_from_str(source), anchors: HashMap::new(), weight: 0, deepest: 0 };
    let mut root = Node { line: 1, value: Rc::new(Value::Null) };
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => return Ok(root),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            first => match (&*root.value, reader.node(first, 0)?) {
                (Value::Null, node) => root = node,
                (_, node) if matches!(*node.value, Value::Null) => {}
                (_, node) => {
                    return Err((
                        node.line,
                        "a second document starts here; a file holds one workflow".into(),
                    ));
                }
            },
        }
    }
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), Fault> {
        let next = self.parser.next().unwrap_or(Ok((Event::StreamEnd, Span::default())));
        next.map_err(|error| {
            // The parser looks ahead in brackets, and has a limit of its own.
            if error.info().contains("recursion limit") {
                return (error.marker().line(), format!("it nests more than {MAX_DEPTH} deep"));
            }
            let remedy = "indent with spaces, and put text that has `: ` or starts with `{`, `[` or a quote on its own line, below a `|`";
            (error.marker().line(), format!("this is not valid YAML ({}); {remedy}", error.info()))
        })
    }

    fn node(&mut self, (event, span): (Event<'a>, Span), depth: usize) -> Result<Node, Fault> {
        let (line, weight_before, outer_deepest) =
            (span.start.line(), self.weight, std::mem::replace(&mut self.deepest, depth));
        self.charge(16, line)?;
        let (anchor, value) = match event {
            Event::Alias(id) => {
                let known = self.anchors.get(&id).cloned();
                let (node, weight, levels) =
                    known.ok_or((line, "an alias can't be inside what it names".to_owned()))?;
                self.deepest += levels;
                self.charge(weight, line)?;
                (0, node.value)
            }
            Event::Scalar(text, style, anchor, _) => {
                self.charge(text.len(), line)?;
                let is_plain = style == ScalarStyle::Plain;
                let is_null = is_plain && ["", "~", "null", "Null", "NULL"].contains(&&*text);
                (
                    anchor,
                    Rc::new(if is_null { Value::Null } else { Value::Text { text: text.into(), is_plain } }),
                )
            }
            Event::SequenceStart(anchor, _) => (anchor, Rc::new(Value::List(self.items(depth)?))),
            Event::MappingStart(anchor, _) => (anchor, Rc::new(mapping(&self.items(depth)?)?)),
            _ => return Err((line, "the file ends too soon".into())),
        };
        let node = Node { line, value };
        if anchor > 0 {
            self.anchors.insert(anchor, (node.clone(), self.weight - weight_before, self.deepest - depth));
        }
        self.deepest = self.deepest.max(outer_deepest);
        Ok(node)
    }

    fn items(&mut self, depth: usize) -> Result<Vec<Node>, Fault> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd | Event::MappingEnd, _) => return Ok(items),
                first => items.push(self.node(first, depth + 1)?),
            }
        }
    }

    fn charge(&mut self, weight: usize, line: usize) -> Result<(), Fault> {
        self.weight += weight;
        if self.deepest > MAX_DEPTH {
            Err((line, format!("it nests more than {MAX_DEPTH} deep")))
        } else if self.weight > MAX_WEIGHT {
            Err((line, "with its aliases written out, it is larger than 8MiB".into()))
        } else {
            Ok(())
        }
    }
}

fn mapping(items: &[Node]) -> Result<Value, Fault> {
    let (mut entries, mut merged, mut lines) = (Vec::new(), Vec::new(), HashMap::new());
    for [key, node] in items.as_chunks().0 {
        let Value::Text { text, .. } = &*key.value else {
            return Err((key.line, "a key must be a word; a placeholder has single braces".into()));
        };
        if text == "<<" {
            for source in
                if let Value::List(all) = &*node.value { &all[..] } else { std::slice::from_ref(node) }
            {
                let Value::Map(more) = &*source.value else {
                    return Err((key.line, "`<<` takes an alias of keys".into()));
                };
                merged.extend(more.iter().cloned());
            }
        } else if let Some(first) = lines.insert(text.clone(), key.line) {
            return Err((
                key.line,
                format!("`{}` is already on line {first}", cordon_policy::text::line(text, 60)),
            ));
        } else {
            entries.push(Entry { key: text.clone(), line: key.line, node: node.clone() });
        }
    }
    entries.extend(merged.into_iter().filter(|entry| lines.insert(entry.key.clone(), entry.line).is_none()));
    Ok(match &entries[..] {
        // To YAML, a placeholder alone is a mapping.
        [Entry { key, node, .. }]
            if matches!(*node.value, Value::Null) && super::template::Variable::parse(key).is_some() =>
        {
            Value::Text { text: format!("{{{key}}}"), is_plain: false }
        }
        _ => Value::Map(entries),
    })
}
