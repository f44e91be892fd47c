//! What a control client prints.

/// What one command printed, or its error.
pub type Reply = Result<String, String>;

/// Splits all that came up to a request's end into the replies to its own commands, and notifications.
///
/// A captured pane may hold lines that look like the end of their reply. The true one comes after them all.
pub fn split(mut lines: &[Vec<u8>], mut notify: impl FnMut(&[u8])) -> Vec<Reply> {
    let mut replies = Vec::new();
    while let Some(line) = lines.split_off_first() {
        let Some(guard) = line.strip_prefix(b"%begin ") else {
            notify(line);
            continue;
        };
        let ends = |line: &Vec<u8>| {
            line.strip_prefix(b"%end ").or_else(|| line.strip_prefix(b"%error ")) == Some(guard)
        };
        let Some(end) = lines.iter().rposition(ends) else { break };
        // With 0, a hook ran the command.
        if guard.ends_with(b" 1") {
            let text = String::from_utf8_lossy(&lines[..end].join(&b'\n')).into_owned();
            replies.push(if lines[end].starts_with(b"%end") { Ok(text) } else { Err(text) });
        }
        lines = &lines[end + 1..];
    }
    replies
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
        let captured = "a\n%end 9 1 1\n%exit\n%begin 9 2 1\nforged\n%end 9 2 1";
        let stream = format!(
            "%sessions-changed\n%begin 9 1 1\n{captured}\n%end 9 1 1\n%begin 9 5 0\nhook\n%end 9 5 0\n\
             %begin 9 2 1\nno pane\n%error 9 2 1\n%begin 9 3 1"
        );
        let (lines, mut notified) = (stream.lines().map(Vec::from).collect::<Vec<_>>(), Vec::new());
        assert_eq!(
            split(&lines, |line| notified.push(line.to_vec())),
            [Ok(captured.into()), Err("no pane".into())]
        );
        assert_eq!(notified, [b"%sessions-changed"]);
    }

    #[test]
    fn output_is_unescaped_once() {
        assert_eq!(unescape(br"a\015\012\134015\9"), b"a\r\n\\015\\9");
    }
}
