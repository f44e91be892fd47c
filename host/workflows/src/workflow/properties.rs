//! What holds for any text of a workflow's.

use super::shell::Script;
use super::template::{Earlier, Template};
use super::yaml;

/// The input is a text, and after a NUL a value.
pub fn template(input: &[u8]) {
    let input = String::from_utf8_lossy(input).replace('\u{e000}', "");
    let (source, value) = input.split_once('\0').unwrap_or((&input, "{input}'\""));
    let (earlier, mut faults) = (Earlier::from(["a".into()]), Vec::new());
    if let Err((line, _)) = yaml::parse(source) {
        assert!(line <= source.matches(['\n', '\r']).count() + 2);
    }

    // A value changes nothing but the places where it goes.
    let parsed = Template::parse(source, &earlier, &mut faults);
    let fill = |value: &str| parsed.fill(|_| Ok(value.into())).unwrap();
    assert_eq!(fill(value), fill("\u{e000}").replace('\u{e000}', value));
    assert!(source.contains('{') || fill(value) == source);

    // The text that the shell parses is the same for all values that fit in the environment.
    let script = Script::parse(source, &earlier, &mut faults);
    let arguments = |value: &str| {
        let (command, _) = script
            .command("sh", |_| Ok(value.bytes().filter(|byte| *byte != 0).take(100).collect()))
            .unwrap();
        command.get_args().map(ToOwned::to_owned).collect::<Vec<_>>()
    };
    assert_eq!(arguments(value), arguments(""));
    assert!(source.contains('{') || !faults.is_empty() || arguments("")[2] == source);
    assert!(faults.iter().all(|(span, _)| source.get(span.clone()).is_some()));
}

#[test]
fn templates() {
    let pieces = "{input} {previous.output} {steps.a.file} {loop.total} {x} { } \\ ' \" ` $ $( $(( ${ ) )) ( << <<- EOF 'EOF' \n \t # ; | & \
                  echo -n printf eval sh -c case in esac ;; é \0 : - [ ] *a &a";
    cordon_seeded::run(20_000, 24, &pieces.split(' ').chain([" "; 8]).collect::<Vec<_>>(), template);
}
