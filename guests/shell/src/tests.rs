//! The source map. The guard's tests cover the syntax tree, through the verdicts that follow from it.

use std::ops::Range;

use crate::parse_sh;
use crate::source_map::{Quoting, SimpleCommand};

#[test]
fn each_byte_has_its_quoting() {
    for (source, expected) in [
        ("a @", Quoting::Bare),
        (r"a \@", Quoting::Escaped),
        ("a \"it's @\"", Quoting::Double),
        ("a \"$(b @)\"", Quoting::Bare),
        ("a \"`b '@'`\"", Quoting::Single),
        ("a $(case b in c) d;; esac) '@'", Quoting::Single),
        ("a # it's @", Quoting::Comment),
        ("a <<-E\n\té\n\t'@'\n\tE", Quoting::Heredoc),
        ("a <<-E\n\té\n\t$(b '@')\n\tE", Quoting::Single),
        ("a <<E\nb\\\nE\n@\nE", Quoting::Heredoc),
        ("a <<'E'\n$(@)\nE", Quoting::QuotedHeredoc),
        ("a <<'E'\nb\\\nE\n@", Quoting::Bare),
        ("a <<@", Quoting::Delimiter),
        ("a ${b:-$(c @)}", Quoting::Parameter),
        ("a $(( $(b ')') + @ ))", Quoting::Arithmetic),
        ("a $[b[1] + @]", Quoting::Arithmetic),
        ("a $'@'", Quoting::Unportable),
        ("a=(@)", Quoting::Unportable),
        (r"a `b \$c @`", Quoting::Unportable),
        ("a `b @ )`", Quoting::Unparsed),
        ("a @ 'b", Quoting::Unparsed),
        ("a @; b 'c", Quoting::Bare),
    ] {
        assert_eq!(parse_sh(source).1.quoting[source.find('@').unwrap()], expected, "{source}");
    }
}

#[test]
fn commands_have_their_words_and_their_input() {
    let source = "time é 'b c'$d 2>e | f \"$(g)\" <<<h";
    let (_, map) = parse_sh(source);
    let [first, substituted, last] = &map.commands[..] else { panic!("there are three commands") };
    let written =
        |spans: &[Range<usize>]| Vec::from_iter(spans.iter().map(|span| source[span.clone()].trim()));
    let texts = |command: &SimpleCommand| Vec::from_iter(command.words.iter().map(|word| word.text.clone()));
    assert_eq!(texts(first), ["time", "é", "b c\0"]);
    assert_eq!(&source[first.words[2].span.clone()], "'b c'$d");
    assert_eq!(texts(substituted), ["g"]);
    assert_eq!(written(&last.piped_input), ["time é 'b c'$d 2>e |"]);
    assert_eq!(written(&last.redirected_input), ["<<<h"]);
}

#[test]
fn heredocs_have_their_spans() {
    let source = "a <<-'E F' <<G\n\tb\n\tE F\nc";
    let (_, map) = parse_sh(source);
    let written = map.heredocs.iter().map(|heredoc| {
        let terminator = heredoc.terminator.clone().map(|span| &source[span]);
        (&source[heredoc.delimiter.clone()], heredoc.is_quoted, &source[heredoc.body.clone()], terminator)
    });
    assert_eq!(Vec::from_iter(written), [("'E F'", true, "\tb\n", Some("E F")), ("G", false, "c", None)]);
}
