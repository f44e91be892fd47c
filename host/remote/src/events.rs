//! Server-sent events. `sse-stream`, which the MCP library uses, has no bound on an event's size, and fails on lines
//! that the standard says to ignore.

use std::collections::VecDeque;
use std::time::Duration;

use crate::Fault;
use crate::web::Response;

#[derive(Debug, Default, PartialEq)]
pub struct Event {
    /// It is empty for an event with no `event` field, which is a message.
    pub name: String,
    pub data: String,
    pub id: Option<String>,
    pub retry: Option<Duration>,
}

impl Event {
    pub fn is_message(&self) -> bool {
        matches!(self.name.as_str(), "" | "message") && !self.data.trim().is_empty()
    }
}

pub struct EventStream {
    response: Response,
    parser: Parser,
    max_event: usize,
}

/// Why a stream gives no more events.
pub enum End {
    Closed,
    Broken(Fault),
    /// Resuming would only bring the same event again.
    Flooded,
}

impl EventStream {
    pub fn new(response: Response, max_event: usize) -> Self {
        Self { response, parser: Parser::default(), max_event }
    }

    pub async fn next(&mut self) -> Result<Event, End> {
        loop {
            let event = self.parser.complete.pop_front();
            let size = event.as_ref().map_or(self.parser.held(), |event| event.data.len());
            if size > self.max_event {
                return Err(End::Flooded);
            }
            if let Some(event) = event {
                return Ok(event);
            }
            let piece = self.response.next().await;
            self.parser.feed(&piece.map_err(End::Broken)?.ok_or(End::Closed)?);
        }
    }

    /// Reads to the end in the background, since only then can the connection serve another request.
    pub fn finish(mut self) {
        let read = async move { while let Ok(Some(_)) = self.response.next().await {} };
        tokio::spawn(tokio::time::timeout(Duration::from_millis(500), read));
    }
}

#[derive(Default)]
struct Parser {
    line: Vec<u8>,
    follows_carriage_return: bool,
    current: Event,
    complete: VecDeque<Event>,
}

impl Parser {
    fn held(&self) -> usize {
        self.line.len() + self.current.data.len()
    }

    fn feed(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| matches!(byte, b'\r' | b'\n')) {
            let completes_a_pair = self.follows_carriage_return && piece == b"\n";
            self.follows_carriage_return = piece.ends_with(b"\r");
            match piece {
                _ if completes_a_pair => {}
                [rest @ .., b'\r' | b'\n'] => {
                    self.line.extend_from_slice(rest);
                    let line = std::mem::take(&mut self.line);
                    self.read_line(String::from_utf8_lossy(&line).trim_start_matches('\u{feff}'));
                }
                _ => self.line.extend_from_slice(piece),
            }
        }
    }

    fn read_line(&mut self, line: &str) {
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match field {
            _ if line.is_empty() && self.current != Event::default() => {
                self.current.data.pop();
                self.complete.push_back(std::mem::take(&mut self.current));
            }
            "data" => self.current.data.extend([value, "\n"]),
            "event" => self.current.name = value.into(),
            "id" => self.current.id = Some(value.into()),
            "retry" => self.current.retry = value.parse().ok().map(Duration::from_millis),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_however_the_stream_is_cut() {
        let stream = "\u{feff}: hello\r\n\r\nid: 7\rretry: 250\rdata\r\revent: endpoint\r\nodd line\r\ndata: é\r\ndata:  b\r\n\r\n\
                      retry: soon\ndata:{}\n\ndata: unfinished\n";
        let expected = [
            Event { id: Some("7".into()), retry: Some(Duration::from_millis(250)), ..Event::default() },
            Event { name: "endpoint".into(), data: "é\n b".into(), ..Event::default() },
            Event { data: "{}".into(), ..Event::default() },
        ];
        for size in 1..stream.len() {
            let mut parser = Parser::default();
            stream.as_bytes().chunks(size).for_each(|piece| parser.feed(piece));
            assert_eq!(parser.complete, expected, "in pieces of {size}");
        }
    }
}
