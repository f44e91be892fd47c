//! What a control client prints.

use std::collections::{HashSet, VecDeque};

use parking_lot::Mutex;
use tokio::io::{AsyncBufRead, AsyncBufReadExt};
use tokio::sync::oneshot;

/// What one command printed, or its error.
pub type Reply = Result<String, String>;

/// Takes what [`split`] makes of one request's lines.
pub type Answer = oneshot::Sender<Option<Vec<Reply>>>;

/// The requests that wait, the oldest first, each with the word that is printed after its replies.
pub type Pending = Mutex<VecDeque<(String, Answer)>>;

/// Reads until the client ends. One that `streams` notifies of each line as it comes, and gives no replies.
pub async fn read(
    mut output: impl AsyncBufRead + Unpin,
    pending: &Pending,
    streams: bool,
    mut notify: impl FnMut(&[u8]),
) -> Option<()> {
    let mut collected = Vec::new();
    loop {
        let mut line = Vec::new();
        output.read_until(b'\n', &mut line).await.ok()?;
        line.pop()?;
        let is_end = pending.lock().front().map(|(end, _)| end.as_bytes() == line);
        match is_end {
            Some(true) => {
                let replies = split(&collected, &mut notify);
                collected = Vec::new();
                let _ = pending.lock().pop_front()?.1.send(replies);
            }
            Some(false) if !streams => collected.push(line),
            _ => notify(&line),
        }
        tokio::task::coop::consume_budget().await;
    }
}

/// Splits all that came up to a request's end into the replies to its own commands, and notifications.
///
/// A captured pane may hold lines that look like the end of a reply, whose time and number can be guessed. The true
/// end is the last such line, unless that could be a later reply's text. Then nobody can tell, and this gives none.
pub fn split(mut lines: &[Vec<u8>], mut notify: impl FnMut(&[u8])) -> Option<Vec<Reply>> {
    let mut replies = Vec::new();
    while let Some(line) = lines.split_off_first() {
        let Some(guard) = begun_by(line) else {
            notify(line);
            continue;
        };
        let ends = |line: &Vec<u8>| ended_by(line) == Some(guard);
        let (Some(first), Some(end)) = (lines.iter().position(ends), lines.iter().rposition(ends)) else {
            break;
        };
        if first < end {
            let later: HashSet<&[u8]> = lines[end + 1..].iter().filter_map(|line| ended_by(line)).collect();
            if lines[first..end].iter().filter_map(|line| begun_by(line)).any(|other| later.contains(other)) {
                return None;
            }
        }
        // With 0, a hook ran the command.
        if guard.ends_with(b" 1") {
            let text = String::from_utf8_lossy(&lines[..end].join(&b'\n')).into_owned();
            replies.push(if lines[end].starts_with(b"%end") { Ok(text) } else { Err(text) });
        }
        lines = &lines[end + 1..];
    }
    Some(replies)
}

fn begun_by(line: &[u8]) -> Option<&[u8]> {
    line.strip_prefix(b"%begin ")
}

fn ended_by(line: &[u8]) -> Option<&[u8]> {
    line.strip_prefix(b"%end ").or_else(|| line.strip_prefix(b"%error "))
}

/// A notification, such as `%extended-output PANE AGE : OUTPUT`.
pub struct Notice<'a> {
    pub kind: &'a [u8],
    /// The id of a pane, a window or a session.
    pub subject: &'a str,
    escaped: &'a [u8],
}

impl<'a> Notice<'a> {
    pub fn of(line: &'a [u8]) -> Self {
        let mut words = line.splitn(5, |byte| *byte == b' ');
        Self {
            kind: words.next().unwrap_or_default(),
            subject: str::from_utf8(words.next().unwrap_or_default()).unwrap_or_default(),
            escaped: words.nth(2).unwrap_or_default(),
        }
    }

    pub fn output(&self) -> Vec<u8> {
        unescape(self.escaped)
    }
}

/// A pane's output comes with `\` and control characters in octal.
pub fn unescape(mut escaped: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(escaped.len());
    loop {
        escaped = match escaped {
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', rest @ ..] => {
                bytes.push((high & 7) << 6 | (middle & 7) << 3 | low & 7);
                rest
            }
            [byte, rest @ ..] => {
                bytes.push(*byte);
                rest
            }
            [] => return bytes,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pane_cannot_forge_a_reply_or_a_notification() {
        let captured = "a\n%end 9 1 1\n%exit\n%begin 9 4 1\nforged\n%end 9 4 1";
        let stream = format!(
            "%sessions-changed\n%begin 9 1 1\n{captured}\n%end 9 1 1\n%begin 9 5 0\nhook\n%end 9 5 0\n\
             %begin 9 2 1\nno pane\n%error 9 2 1\n%begin 9 3 1"
        );
        let (lines, mut notified) = (stream.lines().map(Vec::from).collect::<Vec<_>>(), Vec::new());
        assert_eq!(
            split(&lines, |line| notified.push(line.to_vec())),
            Some(vec![Ok(captured.into()), Err("no pane".into())])
        );
        assert_eq!(notified, [b"%sessions-changed"]);
    }

    #[test]
    fn a_pane_cannot_move_the_end_of_an_earlier_reply() {
        let captured = "%end 9 1 1\n%exit\n%begin 9 2 1\nforged";
        let stream = format!("%begin 9 1 1\n%end 9 1 1\n%begin 9 2 1\n{captured}\n%end 9 2 1");
        let lines: Vec<_> = stream.lines().map(Vec::from).collect();
        assert_eq!(split(&lines, |_| panic!("nothing is notified")), None);
    }

    #[test]
    fn output_is_unescaped_once() {
        assert_eq!(unescape(br"a\015\012\134015\9"), b"a\r\n\\015\\9");
    }
}
