//! A made-up model, on loopback, which gives a case's answers in turn.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde_json::{Value, json};

/// The largest question, with every byte of it escaped.
const MAX_REQUEST: u64 = 4 << 20;

/// The daemon sends its request at once, so only another program's connection is dropped.
const PATIENCE: Duration = Duration::from_secs(5);

const NO_ANSWER: &str = "the case has no answer left; add one to it, as in: model = [\"yes\"]";

#[derive(Default)]
struct Script {
    answers: VecDeque<String>,
    asked: Vec<String>,
}

/// It listens until the process ends.
pub struct Model {
    /// For `inference.url`.
    pub url: String,
    script: Arc<Mutex<Script>>,
}

impl Model {
    pub fn start() -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").context("can't listen for the made-up model")?;
        let model = Self { url: format!("http://{}/v1", listener.local_addr()?), script: Arc::default() };
        let script = model.script.clone();
        std::thread::spawn(move || {
            // The daemon reports a request that breaks off.
            listener.incoming().flatten().for_each(|stream| drop(serve(&stream, &script)))
        });
        Ok(model)
    }

    /// Starts over, with these answers.
    pub fn prepare(&self, answers: &[String]) {
        *self.script.lock() = Script { answers: answers.to_vec().into(), asked: Vec::new() };
    }

    /// Each system text and prompt since then.
    pub fn asked(&self) -> Vec<String> {
        self.script.lock().asked.clone()
    }
}

fn serve(mut stream: &TcpStream, script: &Mutex<Script>) -> io::Result<()> {
    stream.set_read_timeout(Some(PATIENCE))?;
    let mut reader = BufReader::new(stream.take(MAX_REQUEST));
    let mut length = 0;
    for line in reader.by_ref().lines() {
        match line?.to_lowercase().split_once(':') {
            Some(("content-length", value)) => length = value.trim().parse().map_err(io::Error::other)?,
            None if length > 0 => break,
            _ => {}
        }
    }
    let request: Value = serde_json::from_reader(reader.take(length))?;
    let messages = request["messages"].as_array().into_iter().flatten();
    script.lock().asked.extend(messages.filter_map(|message| message["content"].as_str()).map(Into::into));
    let (status, body) = match script.lock().answers.pop_front() {
        Some(answer) => (200, json!({ "choices": [{ "message": { "content": answer } }] }).to_string()),
        None => (500, NO_ANSWER.into()),
    };
    write!(stream, "HTTP/1.1 {status} \r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len())
}
