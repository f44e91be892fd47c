use cordon_protocol::chat::Mode;
use cordon_protocol::hook::Outcome;
use serde_json::json;

use crate::Assistant;
use crate::chat::gate::{Effect, Ruling, rule};
use crate::codex::Codex;

#[test]
fn each_mode_rules_on_each_effect() {
    use Ruling::{Allow, Ask, Refuse};
    for (mode, free, held) in [
        (Mode::Ask, [Allow, Ask, Ask], [Ask, Ask, Ask]),
        (Mode::Plan, [Allow, Refuse, Ask], [Ask, Refuse, Ask]),
        (Mode::Auto, [Allow, Allow, Allow], [Ask, Ask, Ask]),
    ] {
        let effects = [Effect::Nothing, Effect::Change, Effect::Unknown];
        assert_eq!(effects.map(|effect| rule(mode, effect, false)), free, "{mode:?}");
        assert_eq!(effects.map(|effect| rule(mode, effect, true)), held, "{mode:?}");
    }
}

#[test]
fn only_plain_reading_changes_nothing() {
    #[rustfmt::skip]
    let reading = [
        "ls -la", "cat src/*.rs | wc -l", "cd src && rg -n 'a|b$' -g '*.rs'", r#"grep "a\|b" f 2>/dev/null; pwd"#,
        "sed -n '1,$p' f", "git log --oneline -5", "find . -name '*.rs' || ls", r"echo \; rm",
    ];
    #[rustfmt::skip]
    let others = [
        "", "touch f", "ls; touch f", "ls\ntouch f", "ls & touch f", "ls |& touch f", "ls > f", "cat <(touch f)",
        "echo $(touch f)", "echo \"`touch f`\"", "ls #'\ntouch f #'", r"echo \'; touch f; echo \'", "ls 'open",
        "PATH=. ls", "./ls", "find . -delete", "find . '-ex'ec touch f +", "find . -{delete,ls}", "find *",
        "find . -del\\\nete", "rg --pre=sh x", "sed -i s/a/b/ f", "sed -n '1w f;p' g", "sed -n 1p f -i",
        "git commit", "git -c core.pager=sh log", "git diff --outp=f", "sort -o f g",
        "ls *(e:'touch f':)", "ls \r#; touch f", r"find . $'-\U00000064elete'", "for PATH in .; do ls; done",
        "coproc ls [[ 'a[$(touch f)]' -eq 0 ]]", "time -o f ls", "ls; fi", "ls &",
    ];
    reading.iter().for_each(|line| assert_eq!(Effect::of_command(line), Effect::Nothing, "{line}"));
    others.iter().for_each(|line| assert_eq!(Effect::of_command(line), Effect::Change, "{line}"));
}

#[test]
fn codex_is_left_to_ask_only_where_it_will() {
    let chat = |mode: &str, has_rules: bool| json!({ "mode": mode, "has_rules": has_rules });
    for (chat, tool, can_ask, is_denied) in [
        (json!(null), "Bash", false, false),
        (json!(null), "apply_patch", false, false),
        (chat("work", false), "Bash", true, false),
        (chat("work", false), "view_image", false, false),
        (chat("work", true), "Bash", false, false),
        (chat("work", true), "apply_patch", true, false),
        (chat("plan", false), "Bash", true, false),
        (chat("plan", true), "Bash", false, true),
    ] {
        let payload = json!({
            "cordon_chat": chat, "hook_event_name": "PreToolUse",
            "tool_name": tool, "tool_input": { "command": "touch f" },
        });
        assert_eq!(Codex.can_ask(&payload), can_ask, "{payload}");
        assert_eq!(
            Codex.write(&payload, &Outcome::Ask("why".into()).into()).contains("systemMessage"),
            can_ask
        );
        assert_eq!(Codex.write(&payload, &Outcome::Pass.into()).contains("deny"), is_denied, "{payload}");
    }
}
