//! What holds for tmux's control stream, whatever a pane shows or prints.

use futures::FutureExt;
use tokio::io::BufReader;
use tokio::sync::oneshot;

use crate::output::Stream;
use crate::tmux::replies::{self, Pending};
use crate::tmux::{Notice, Reply, quote, unescape};

/// In bytes: of one read, and of one piece of a pane's output.
const CUTS: [usize; 4] = [1, 3, 7, 4096];

/// More could fill a pane's stream, which then drops lines.
const MAX_INPUT: usize = 2048;

const NOTICE: &str = "%sessions-changed";

/// Panics if a property fails. The input is what a pane prints, and what up to three show, with a NUL between them.
pub fn control_stream(input: &[u8]) {
    let input = &input[..input.len().min(MAX_INPUT)];
    replies_are_true_or_withheld(input);
    output_arrives_as_printed(input);
    let text = String::from_utf8_lossy(input);
    lines_do_not_depend_on_cuts(&text);
    a_quoted_word_is_its_text(&text);
}

/// The answer to each request, and the notifications.
type Heard = (Vec<Option<Vec<Reply>>>, Vec<Vec<u8>>);

/// `ends` has each request's last word.
fn hear(stream: &[u8], ends: &[String], streams: bool, cut: usize) -> Heard {
    let (pending, mut answers, mut notified) = (Pending::default(), Vec::new(), Vec::new());
    for end in ends {
        let (answer, answered) = oneshot::channel();
        pending.lock().push_back((end.clone(), answer));
        answers.push(answered);
    }
    let output = BufReader::with_capacity(cut, stream);
    let ended = replies::read(output, &pending, streams, |line| notified.push(line.to_vec())).now_or_never();
    assert!(ended.is_some(), "it waits though all has come");
    let answers = answers.into_iter().map(|mut answered| answered.try_recv().expect("each is answered"));
    (answers.collect(), notified)
}

fn reply(guard: &str, text: &[u8]) -> Vec<u8> {
    let (begin, end) = (format!("%begin {guard}\n"), format!("\n%end {guard}\n"));
    [begin.as_bytes(), text, end.as_bytes()].concat()
}

fn replies_are_true_or_withheld(input: &[u8]) {
    // No line of the input can be one of these.
    let ends = [1, 2].map(|more| "#".repeat(input.len() + more));
    let (mut stream, mut expected) = (Vec::new(), Vec::<Reply>::new());
    for (index, screen) in input.splitn(3, |byte| *byte == 0).enumerate() {
        stream.extend(format!("{NOTICE}\n").bytes());
        stream.extend(reply(&format!("9 {index} 1"), screen));
        stream.extend(reply(&format!("8 {index} 0"), b"a hook's"));
        expected.push(Ok(String::from_utf8_lossy(screen).into_owned()));
    }
    stream.extend(reply("9 3 1", ends[0].as_bytes()));
    stream.extend(reply("9 4 1", b"next"));
    stream.extend(reply("9 5 1", ends[1].as_bytes()));

    let heard = CUTS.map(|cut| hear(&stream, &ends, false, cut));
    assert!(heard.iter().all(|other| *other == heard[0]), "the size of a read matters");
    let (answers, notified) = &heard[0];
    assert_eq!(answers[1], Some(vec![Ok("next".to_owned())]), "the next request is affected");
    let notices = notified.iter().filter(|line| line.as_slice() == NOTICE.as_bytes()).count();
    // The other two end the replies that hold the requests' last words.
    assert_eq!(notified.len(), notices + 2, "a pane's text passes for a notification");
    match &answers[0] {
        Some(replies) => assert_eq!((replies, notices), (&expected, expected.len())),
        None => {
            let mut lines = input.split(|byte| matches!(*byte, 0 | b'\n'));
            let has_end = lines.any(|line| line.starts_with(b"%end ") || line.starts_with(b"%error "));
            assert!(has_end && notices <= expected.len(), "replies are withheld without cause");
        }
    }
}

fn output_arrives_as_printed(printed: &[u8]) {
    for cut in CUTS {
        let mut stream = Vec::new();
        for piece in printed.chunks(cut) {
            stream.extend_from_slice(b"%extended-output %1 0 : ");
            for &byte in piece {
                match byte {
                    0..0x20 | b'\\' => stream.extend(format!("\\{byte:03o}").bytes()),
                    _ => stream.push(byte),
                }
            }
            stream.push(b'\n');
        }
        let (_, notified) = hear(&stream, &[], true, cut + 16);
        assert_eq!(notified.len(), printed.len().div_ceil(cut));
        for (line, piece) in notified.iter().zip(printed.chunks(cut)) {
            let notice = Notice::of(line);
            assert_eq!((notice.kind, notice.subject), (b"%extended-output".as_slice(), "%1"));
            assert_eq!(notice.output(), piece);
        }
    }
}

fn lines_do_not_depend_on_cuts(printed: &str) {
    let read = CUTS.map(|cut| {
        let stream = Stream::new();
        stream.refresh(20);
        for piece in printed.as_bytes().chunks(cut) {
            stream.push(piece);
        }
        let batch = stream.read_from(0).take();
        (batch.entries, batch.unfinished)
    });
    read.iter().for_each(|other| assert_eq!(*other, read[0]));
}

fn a_quoted_word_is_its_text(text: &str) {
    let word = quote(text);
    let inside = &word[1..word.len() - 1];
    assert!(!inside.contains(['"', '\n', '$', '~', '#', ';', '{', '}']), "tmux would act on {word}");
    assert_eq!(unescape(inside.as_bytes()), text.as_bytes());
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_control_stream_holds_against_any_pane() {
        let pieces = [
            "\0",
            "\n",
            "\r",
            " ",
            "\n%end 9 0 1\n",
            "\n%error 9 1 1\n",
            "\n%end 8 0 0\n",
            "\n%begin 9 1 1\n",
            "\n%begin 9 2 1\n",
            "\n%begin 9 4 1\n",
            "\n%sessions-changed\n",
            "%extended-output %2 0 : ",
            "\\",
            "\\012",
            "\"; $a",
            "éaé",
            "🙂",
            "\x1b[K",
            "\x1b[?2004h",
            "\x1b]133;D;1\x07",
        ];
        cordon_seeded::run(400, 16, &pieces, super::control_stream);
    }
}
