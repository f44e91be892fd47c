//! Work is bounded by size. Most of these would never end, or would overflow the stack, if it weren't.

use super::*;

fn nest(open: &str, middle: &str, close: &str, depth: usize) -> String {
    format!("{}{middle}{}", open.repeat(depth), close.repeat(depth))
}

/// On a stack as large as the component's, with the far larger frames of a debug build.
fn rule_of(command: String) -> String {
    let thread = std::thread::Builder::new().stack_size(1 << 20);
    thread
        .spawn(move || judged(&command, "").map_or("-".into(), |finding| finding.rule))
        .unwrap()
        .join()
        .unwrap()
}

#[test]
fn what_follows_a_large_command_is_still_judged() {
    for large in [
        format!("cat > a <<'END'\n{}END", "it's some text\n".repeat(70_000)),
        format!("cat > a <<END\n{}END", "some $live text\n".repeat(65_000)),
        format!("git commit -m \"$(cat <<'END'\n{}END\n)\"", "it's some text\n".repeat(70_000)),
        format!("python3 - <<'END'\n{}END", "print(a.b('c'), [1])\n".repeat(50_000)),
        format!("echo {}", "a".repeat(1 << 20)),
        (0..5000).map(|line| format!("v{line}=a; cat f{line} | wc -l\n")).collect(),
        nest("case a in a) ", "ls", "\nesac", 25),
        format!("echo {}", nest("{a:", "b", "}", 100)),
    ] {
        assert_eq!(rule_of(format!("{large}\ngit reset --hard")), "hard-reset", "{}", &large[..30]);
    }
}

#[test]
fn what_nests_or_grows_without_end_is_undecided() {
    let doubling: String =
        (1..40).map(|level| format!("f{level}() {{ f{0}; f{0}; }}; ", level - 1)).collect();
    for command in [
        nest("echo \"$(", "ls", ")\"", 5000),
        nest("( ", "ls", " )", 5000),
        nest("(", "ls", "", 5000),
        nest("if a; then ", "ls", "; fi", 5000),
        nest("echo ${a:-", "b", "}", 5000),
        nest("sudo ", "ls", "", 5000),
        nest("eval ", "ls", "", 5000),
        nest("find -exec ", "ls $end", "", 5000),
        nest("for a in 1 2 3 4; do ", "ls", "; done", 20),
        format!("a='{}'; eval \"$a\"", nest("echo $(", "eval \"$a\"", ")", 35)),
        format!("a=b; {}", "a=$a$a; ".repeat(100)),
        format!("echo {}", "{a,b}".repeat(100)),
        format!("{doubling} f39"),
        format!("echo {}'", "word ".repeat(50_000)),
        format!("echo {}", "\"a ".repeat(50_001)),
        format!("git -C {} add {}", "a".repeat(100_000), "b ".repeat(20_000)),
        format!("rclone copy {} {}", "a:b ".repeat(20_000), "c".repeat(100_000)),
    ] {
        assert_eq!(rule_of(command.clone()), "undecided", "{}", &command[..30]);
    }
}

#[test]
fn no_part_of_a_command_makes_the_guard_panic() {
    let (place, patterns) = (place(), Patterns::default());
    for (_, command) in cases(&TABLES.concat()) {
        for (at, _) in command.char_indices().step_by(3) {
            let (start, end) = command.split_at(at);
            for part in [start, &format!("{start}é{end}")] {
                judged_at(&place, part, &patterns);
            }
        }
    }
}

#[test]
fn everyday_commands_seldom_call_the_host() {
    for (command, most) in [
        ("git status --short && cargo check 2>&1 | tail -20", 0),
        ("npm run build > /dev/null", 0),
        ("gh pr view 4 | jq .title; ps aux | grep node; env | wc -l; git add src/a.rs; docker ps", 0),
        ("rm -rf dist node_modules", 2),
        ("cat src/a.rs src/a.rs > notes.txt", 3),
    ] {
        HOST_CALLS.set(0);
        judged(command, "");
        assert!(HOST_CALLS.get() <= most, "{command} made {}", HOST_CALLS.get());
    }
}
