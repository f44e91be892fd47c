use cordon_sdk::serde_json::{Value, json, to_value};

fn report(text: &str) -> Value {
    to_value(crate::prose(crate::Prose { text: text.into(), paragraph: Some(true) }).0).unwrap()
}

/// Each case is a text and its violations, as `type line:column`.
fn check(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let describe = |v: &Value| format!("{} {}:{}", v["type"].as_str().unwrap(), v["line"], v["column"]);
        let found: Vec<_> = report(text)["violations"].as_array().unwrap().iter().map(describe).collect();
        assert_eq!(found.join(", "), *expected, "in {text:?}");
    }
}

#[test]
fn phrases() {
    check(&[
        ("Wait rather\nthan poll.", "cardinal_sin 1:6"),
        ("It is not just robust, but small.", "cardinal_sin 1:7, banned_word 1:16"),
        ("It’s not a bug. It’s a feature.", "cardinal_sin 1:1"),
        ("It's not just a tool, it's a habit.", "cardinal_sin 1:1"),
        ("It is not only here. But why?", ""),
        ("If it is not set, it is ignored.", ""),
        ("Experts say it serves as a cache.", "ai_tell 1:1, ai_tell 1:16"),
        ("A “word” isn’t much.", "ai_tell 1:3, ai_tell 1:8"),
        ("DELVING in, we _leveraged_ it", "banned_word 1:1, banned_word 1:17"),
        ("See robust.rs, delve_into and src/delve.", ""),
        ("Yes. **In conclusion**, perhaps.", "banned_construction 1:8, hedging 1:25"),
        ("Results are shown in summary form.", ""),
    ]);
}

#[test]
fn dashes() {
    check(&[
        ("One — two - three -- four – five", "dash 1:5, dash 1:11, dash 1:19, dash 1:27"),
        ("One —\ntwo", "dash 1:5"),
        ("Text\n- one\n  - two\n    - three\n> - four\n\n- - -", ""),
        ("Pass --all for read-only pages 3 - 5, or n - 1.", ""),
        ("| a | b |\n| --- | - |\n| - | — |", ""),
    ]);
}

#[test]
fn rhythm() {
    let long = "runs for as long as there is any work left.";
    let alike =
        |openers: &[&str]| openers.iter().map(|word| format!("{word} {long}\n\n")).collect::<String>();
    check(&[
        ("It works. We ship. They cheer.", "rhythm 1:1"),
        ("It works.\n\nWe ship.\n\nThey cheer.", "rhythm 1:1"),
        ("It works. We ship. One two three four five six seven eight nine.", "rhythm 1:1"),
        ("It works. We ship. One two three four five six seven eight nine ten.", ""),
        (&format!("It {long} It {long} It {long}"), "rhythm 1:1"),
        (&format!("`a` {long} `b` {long} `c` {long}"), ""),
        (&alike(&["It", "He", "She", "One", "Each"]), "rhythm 1:1"),
        (&alike(&["It", "He", "She"]), ""),
        ("Use 1.2, e.g. this one, i.e. that. Done.", ""),
        ("- It works. We ship.\nThey cheer.\n\n  So. Do. We.", ""),
        ("- a\n\nIt works. We ship. They cheer.", "rhythm 3:1"),
        ("# Go. Run. Stop.\n\nGo. Run. Stop.\n===\n\na | b\n--|--\nGo. Run. Stop. | c", ""),
        ("Build it.\n```\na\n```\nTest it.\n\n    b\n\nShip it.", ""),
    ]);
}

#[test]
fn masking_keeps_positions() {
    check(&[
        ("\u{feff}---\r\na: delve\r\n---\r\nWe delve\r\n", "banned_word 4:4"),
        ("\u{feff}É 日本 `ü` delve", "banned_word 1:10"),
        ("---\ndelve", "banned_word 2:1"),
        ("````\ndelve\n```\ndelve\n````\ndelve", "banned_word 6:1"),
        ("~~~\ndelve", ""),
        ("> ```\n> delve\n\ndelve", "banned_word 4:1"),
        ("1. a\n\n   ```\n   delve\n   ```\n\n       delve\n\n    delve", "banned_word 9:5"),
        ("    delve\n\tdelve\n\na\n    delve", "banned_word 5:5"),
        ("``a ` delve`` and `a\ndelve` and ` delve", "banned_word 2:14"),
        ("\\`delve\\`", "banned_word 1:3"),
        ("rather `x` than", ""),
        ("[delve](a(b)#delve \"delve\") [a][delve]\n\n[delve]: delve", "banned_word 1:2"),
        ("https://a.example/?delve <a title=\"delve\"> <!-- a > delve -->\n\n<!--\n\ndelve\n-->", ""),
    ]);
}

#[test]
fn scores() {
    for (text, score, passes) in [
        ("", 100, true),
        ("a rather than b rather than c", 80, true),
        ("a rather than b rather than c, perhaps", 78, false),
        ("In essence, it serves as one - perhaps to delve. Go. Stop.", 85, true),
        (&"rather than ".repeat(11), 0, false),
    ] {
        let report = report(text);
        assert_eq!((&report["score"], &report["passesReview"]), (&json!(score), &json!(passes)), "{text}");
    }
}

#[test]
fn whole_report() {
    let expected = json!({
        "score": 98, "passesReview": true, "wordCount": 6, "slopDensity": 16.67,
        "summary": {
            "cardinal_sin": 0, "ai_tell": 0, "dash": 0, "rhythm": 0,
            "banned_word": 1, "banned_construction": 0, "hedging": 0,
        },
        "violations": [{
            "type": "banned_word", "severity": "low", "line": 4, "column": 4, "text": "Leverage",
            "context": "We Leverage it.", "suggestion": "Write \"use\".",
        }],
        "paragraphs": [
            { "line": 1, "score": 100, "wordCount": 3, "violations": 0, "text": "All is well." },
            { "line": 4, "score": 98, "wordCount": 3, "violations": 1, "text": "We Leverage it." },
        ],
    });
    assert_eq!(report("All is\r\nwell.\r\n\r\nWe Leverage it.\r\n"), expected);
    assert!(to_value(crate::scan("a", false)).unwrap().get("paragraphs").is_none());
    assert!(report(&"word ".repeat(100)).get("qualitative").is_none());
    let parts = json!({ "total": 30, "directness": 10, "plainness": 10, "rhythm": 10, "concision": 0 });
    assert_eq!(report(&"word ".repeat(101))["qualitative"], parts);
}

#[test]
fn lists_the_first_thousand_and_counts_all() {
    let report = report(&format!("so - we {}", "delve ".repeat(5000)));
    assert_eq!(report["violations"].as_array().unwrap().len(), 1000);
    assert_eq!(report["violations"][0]["type"], "dash");
    assert_eq!(report["summary"]["banned_word"], 5000);
}

/// Quadratic work on any of these would take minutes.
#[test]
fn repeated_markup_is_scanned_in_linear_time() {
    for unit in
        ["](", "][", "<a", "<!--", "` ``", "\\``", "- ", "> ", ".)", "a\n", "a\n\n", "not just ", "é - "]
    {
        crate::scan(&format!("{} a", unit.repeat(300_000 / unit.len())), true);
    }
}

#[test]
fn any_mix_of_markup_is_scanned() {
    let pieces: Vec<_> =
        "\n,\r\n,\t, ,  ,\u{a0},é,“,`,```,-,---,1.,>,#,|,](,),<a,<!--,-->,\\,.,delve,http://"
            .split(',')
            .collect();
    let mut seed = 1_u32;
    let mut piece = || {
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        pieces[(seed >> 16) as usize % pieces.len()]
    };
    for _ in 0..500 {
        crate::scan(&(0..200).map(|_| piece()).collect::<String>(), true);
    }
}

#[test]
fn shipped_skills_are_clean() {
    for skill in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../content/system/skills")).unwrap()
    {
        let path = skill.unwrap().path().join("SKILL.md");
        assert_eq!(report(&std::fs::read_to_string(&path).unwrap())["violations"], json!([]), "{path:?}");
    }
}
