//! A terminal's socket.

use super::*;
use crate::support::web::{Server, response};

fn open(world: &World, channel: &str, pane: &str) -> Socket {
    done(world, &format!("PUT /api/channels/{channel}/panes/{pane}"), json!({}));
    let mut socket = Socket::to(world, &format!("terminal?channel={channel}&pane={pane}&cols=100&rows=30"));
    assert_eq!(socket.next(), json!({ "type": "screen", "cols": 100, "rows": 30 }));
    socket
}

impl Socket {
    fn press(&mut self, keys: &str) {
        self.0.send(Message::binary(keys.as_bytes().to_vec())).unwrap();
    }

    /// Gives what was drawn since the last screen, and how many bytes came in all.
    #[track_caller]
    fn until(&mut self, part: &str) -> (String, usize) {
        let (mut drawn, mut total) = (String::new(), 0);
        loop {
            let Message::Binary(bytes) = self.0.read().unwrap() else {
                drawn.clear();
                continue;
            };
            let from = drawn.floor_char_boundary(drawn.len().saturating_sub(part.len()));
            drawn += &String::from_utf8_lossy(&bytes);
            total += bytes.len();
            self.send(json!({ "type": "shown", "bytes": bytes.len() }));
            if drawn[from..].contains(part) {
                return (drawn, total);
            }
        }
    }
}

#[test]
fn keys_and_pastes_arrive_exactly_and_the_screen_outlives_the_daemon() {
    let world = world();
    let mut shell = open(&world, "ch-1", "host-shell-0");
    shell.press("echo \"[$TMUX]\" $((6*7)); stty raw; printf '\\033[?1049h\\033[?2004h\\033[?1h%s' full; head -c 24 > got; exit 3\r");
    assert_has(shell.until("?1hfull").0, "[] 42");
    kill(world.daemon());

    let mut shell = open(&world, "ch-1", "host-shell-0");
    let drawn = shell.until("\x1b[?1h").0;
    let (behind, in_front) = drawn.split_once("\x1b[?1049h").unwrap();
    assert!(behind.contains("[] 42") && in_front.contains("full"), "{drawn:?}");
    shell.press("ö\0\x1b[A;");
    shell.send(json!({ "type": "paste", "text": "a\r\nb\x1bcd" }));
    assert_eq!(shell.next_of("ended")["code"], 3);
    assert_eq!(world.read("got"), "ö\0\x1b[A;\x1b[200~a\rbcd\x1b[201~");
    let log = world.tmux(&["-S", world.own_socket().to_str().unwrap(), "show-messages"]);
    assert!(!log.contains("set-buffer"), "{log}");

    done(&world, "DELETE ~/panes/host-shell-0", json!({}));
    shell.next_of("gone");
    Socket::to(&world, "terminal?channel=ch-1&pane=host-shell-0").next_of("gone");
}

#[test]
fn a_window_that_falls_behind_skips_to_the_end() {
    let world = world();
    let mut shell = open(&world, "ch-1", "docker-shell-0");
    shell.press("seq 2000000; touch over; echo $((6*7))done\r");
    eventually("the flood is over", || world.project.join("over").exists());
    let (drawn, total) = shell.until("42done");
    assert!(drawn.contains("1999999\r\n2000000\r\n") && total < 3 << 20, "{total}");
    shell.send(json!({ "type": "resize", "cols": 61, "rows": 17 }));
    while shell.next_of("screen")["cols"] != 61 {}
    shell.press("stty size\r");
    shell.until("17 61");
}

#[test]
fn a_thread_has_its_channels_grants_until_they_are_revoked() {
    let (world, server) = (world(), Server::plain(|_| response(200, "", "served")));
    world.run("channel new --parent ch-1").gives("ch-2");
    let fetch = format!(
        "python3 -c \"import urllib.request as r; print(r.urlopen('{}').read().decode())\"\r",
        server.url
    );
    let (mut before, grant) =
        (open(&world, "ch-2", "docker-shell-0"), format!("net-private:{}", server.address));
    before.press(&fetch);
    before.until("403");
    eventually("the refusal has its remedy", || {
        world.audited("refusal").concat().contains(&format!("cordon channel grant ch-2 {grant}"))
    });

    world.run(&format!("channel grant ch-1 {grant}")).ok();
    let mut after = open(&world, "ch-2", "docker-shell-1");
    after.press(&fetch);
    after.until("served");
    world.run(&format!("channel revoke ch-1 {grant}")).ok();
    after.next_of("gone");
    before.press("echo $((6*7))still\r");
    before.until("42still");
    refuses(&world, "PUT ~/panes/docker-agent-0", json!({}), 409, "no assistant");
    refuses(&world, "PUT ~/panes/editor", json!({}), 400, "neither a terminal");
}
