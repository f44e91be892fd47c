//! Finds Markdown's blocks of prose, a line at a time. A parser's tree of a large text would not fit in memory.

/// Every line is matched against every open container, so their number is bounded.
const MAX_DEPTH: usize = 32;

const CODE_INDENT: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Paragraph,
    Heading,
    Item,
    Table,
}

pub struct Block {
    pub shape: Shape,
    pub start: usize,
    /// The source from `start`, byte for byte, with spaces for the markers between lines.
    pub text: String,
    /// Whether code or a rule stands between this block and the last.
    pub follows_break: bool,
}

enum Container {
    Quote,
    Item { indent: usize },
}

enum Skipping {
    Fence { mark: char, length: usize },
    Comment,
}

struct Reader<F> {
    containers: Vec<Container>,
    skipping: Option<Skipping>,
    open: Option<Block>,
    follows_break: bool,
    visit: F,
}

pub fn each(text: &str, visit: impl FnMut(&Block)) {
    let mut reader =
        Reader { containers: Vec::new(), skipping: None, open: None, follows_break: false, visit };
    let mut offset = front_matter(text).unwrap_or(0);
    for line in text[offset..].split_inclusive('\n') {
        let content = line.trim_end();
        reader.read(content, offset + content.len());
        offset += line.len();
    }
    reader.close();
}

impl<F: FnMut(&Block)> Reader<F> {
    fn read(&mut self, line: &str, end: usize) {
        let (mut rest, mut depth) = self.continued(line);
        if depth == self.containers.len() && self.skip(rest) {
            return;
        }
        self.skipping = None;
        while depth < MAX_DEPTH
            && let Some((container, inside)) = container(rest)
        {
            self.close();
            self.containers.truncate(depth);
            self.containers.push(container);
            (rest, depth) = (inside, depth + 1);
        }
        self.read_leaf(rest, end, depth);
        // Wrapped text may leave out its containers' markers.
        if self.open.is_none() {
            self.containers.truncate(depth);
        }
    }

    fn read_leaf(&mut self, rest: &str, end: usize, depth: usize) {
        let content = rest.trim_start();
        let start = end - content.len();
        let open = self.open.as_ref().map(|block| block.shape);
        if content.is_empty() {
            self.close();
        } else if indent(rest) >= CODE_INDENT && open.is_none() {
            self.interrupt();
        } else if let Some(skipping) = opens_skipping(content) {
            self.interrupt();
            self.skipping = Some(skipping);
        } else if open == Some(Shape::Paragraph) && is_underline(content) {
            self.reshape(Shape::Heading);
            self.close();
        } else if is_rule(content) || (open.is_none() && is_link_definition(content)) {
            self.interrupt();
        } else if let Some(title) = heading(content) {
            self.close();
            self.append(Shape::Heading, end - title.len(), title);
            self.close();
        } else if is_table_divider(content) {
            self.reshape(Shape::Table);
        } else if content.starts_with('|') {
            self.append(Shape::Table, start, content);
        } else if self.containers[..depth].iter().any(|container| matches!(container, Container::Item { .. }))
        {
            self.append(Shape::Item, start, content);
        } else {
            if open.is_none() {
                self.containers.truncate(depth);
            }
            self.append(Shape::Paragraph, start, content);
        }
    }

    /// The line without the markers of the containers that it continues, and how many those are.
    fn continued<'a>(&self, mut line: &'a str) -> (&'a str, usize) {
        for (depth, container) in self.containers.iter().enumerate() {
            let inside = match container {
                Container::Quote => quoted(line),
                Container::Item { .. } if line.is_empty() => Some(line),
                Container::Item { indent } => outdent(line, *indent),
            };
            let Some(inside) = inside else { return (line, depth) };
            line = inside;
        }
        (line, self.containers.len())
    }

    fn skip(&mut self, line: &str) -> bool {
        let is_last = match self.skipping {
            None => return false,
            Some(Skipping::Comment) => line.contains("-->"),
            Some(Skipping::Fence { mark, length }) => {
                let fence = line.trim_start();
                indent(line) < CODE_INDENT && fence.len() >= length && fence.chars().all(|c| c == mark)
            }
        };
        if is_last {
            self.skipping = None;
        }
        true
    }

    fn append(&mut self, shape: Shape, start: usize, content: &str) {
        let follows_break = std::mem::take(&mut self.follows_break);
        let block = self.open.get_or_insert(Block { shape, start, text: String::new(), follows_break });
        block.text.extend(std::iter::repeat_n(' ', start - block.start - block.text.len()));
        block.text.push_str(content);
    }

    fn reshape(&mut self, shape: Shape) {
        if let Some(block) = &mut self.open {
            block.shape = shape;
        }
    }

    fn interrupt(&mut self) {
        self.close();
        self.follows_break = true;
    }

    fn close(&mut self) {
        if let Some(block) = self.open.take() {
            (self.visit)(&block);
        }
    }
}

/// Its length in bytes.
fn front_matter(text: &str) -> Option<usize> {
    let mut lines = text.split_inclusive('\n');
    let first = lines.next().filter(|line| matches!(line.trim_end(), "---" | "+++"))?;
    let mut length = first.len();
    lines.find_map(|line| {
        length += line.len();
        (line.trim_end() == first.trim_end() || line.trim_end() == "...").then_some(length)
    })
}

fn indent(line: &str) -> usize {
    let blanks = line.bytes().take_while(|byte| matches!(byte, b' ' | b'\t'));
    blanks.map(|byte| if byte == b'\t' { CODE_INDENT } else { 1 }).sum()
}

fn outdent(mut line: &str, mut columns: usize) -> Option<&str> {
    while columns > 0 {
        columns = columns.saturating_sub(if line.starts_with('\t') { CODE_INDENT } else { 1 });
        line = line.strip_prefix([' ', '\t'])?;
    }
    Some(line)
}

fn quoted(line: &str) -> Option<&str> {
    let inside = line.trim_start().strip_prefix('>').filter(|_| indent(line) < CODE_INDENT)?;
    Some(inside.strip_prefix(' ').unwrap_or(inside))
}

fn container(line: &str) -> Option<(Container, &str)> {
    if let Some(inside) = quoted(line) {
        return Some((Container::Quote, inside));
    }
    let content = line.trim_start();
    if indent(line) >= CODE_INDENT || is_rule(content) {
        return None;
    }
    let after = match content.bytes().take_while(u8::is_ascii_digit).count() {
        0 => content.strip_prefix(['-', '*', '+'])?,
        digits => content[digits..].strip_prefix(['.', ')'])?,
    };
    let gap = match indent(after) {
        0 if !after.is_empty() => return None,
        gap @ 1..=CODE_INDENT => gap,
        _ => 1,
    };
    let indent = indent(line) + content.len() - after.len() + gap;
    Some((Container::Item { indent }, outdent(after, gap).unwrap_or(after)))
}

fn opens_skipping(line: &str) -> Option<Skipping> {
    if line.starts_with("<!--") && !line.contains("-->") {
        return Some(Skipping::Comment);
    }
    let mark = line.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let info = line.trim_start_matches(mark);
    let length = line.len() - info.len();
    (length >= 3 && !(mark == '`' && info.contains('`'))).then_some(Skipping::Fence { mark, length })
}

fn heading(line: &str) -> Option<&str> {
    let title = line.trim_start_matches('#');
    (title.len() < line.len() && title.starts_with([' ', '\t'])).then(|| title.trim_start())
}

fn is_underline(line: &str) -> bool {
    ['=', '-'].iter().any(|&mark| line.chars().all(|c| c == mark))
}

fn is_rule(line: &str) -> bool {
    let is_made_of = |mark| line.chars().all(|c| c == mark || c == ' ') && line.matches(mark).count() >= 3;
    ['-', '*', '_'].into_iter().any(is_made_of)
}

fn is_table_divider(line: &str) -> bool {
    line.chars().all(|c| matches!(c, '|' | '-' | ':' | ' ')) && line.contains('|') && line.contains('-')
}

fn is_link_definition(line: &str) -> bool {
    let parts = line.strip_prefix('[').and_then(|line| line.split_once(']'));
    parts.is_some_and(|(label, rest)| !label.starts_with('^') && rest.starts_with(':'))
}
