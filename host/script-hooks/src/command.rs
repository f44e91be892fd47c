//! The words that start a hook. Claude Code puts some variables' values into a command's text, and Cordon has the shell
//! expand them, so that a folder's name stays text.

use cordon_protocol::script_hook::Program;

pub fn words(program: &Program, variables: &[(String, String)]) -> Vec<String> {
    match program {
        Program::Shell(line) => vec!["bash".into(), "-c".into(), expandable(line, variables)],
        Program::Words(words) => words.iter().map(|word| expanded(word, variables)).collect(),
    }
}

/// The variable that the text starts with, as `${NAME}`, and what follows it.
fn variable_at<'t, 'v>(
    text: &'t str,
    variables: &'v [(String, String)],
) -> Option<(&'v (String, String), &'t str)> {
    let (name, rest) = text.strip_prefix("${")?.split_once('}')?;
    Some((variables.iter().find(|(known, _)| known == name)?, rest))
}

fn expanded(mut word: &str, variables: &[(String, String)]) -> String {
    let mut out = String::new();
    while let Some(c) = word.chars().next() {
        let (piece, rest) = match variable_at(word, variables) {
            Some(((_, value), rest)) => (value.as_str(), rest),
            None => word.split_at(c.len_utf8()),
        };
        out += piece;
        word = rest;
    }
    out
}

/// Takes each of the variables out of single quotes, where the shell would leave it alone.
fn expandable(mut line: &str, variables: &[(String, String)]) -> String {
    let mut out = String::new();
    let mut quote = None;
    let mut is_escaped = false;
    while let Some(c) = line.chars().next() {
        if let Some(((name, _), rest)) = variable_at(line, variables).filter(|_| quote == Some('\'')) {
            out += &format!("'\"${{{name}}}\"'");
            line = rest;
            continue;
        }
        match c {
            _ if is_escaped => {}
            '\'' | '"' if quote.is_none() => quote = Some(c),
            _ if quote == Some(c) => quote = None,
            _ => {}
        }
        is_escaped = c == '\\' && !is_escaped && quote != Some('\'');
        out.push(c);
        line = &line[c.len_utf8()..];
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_never_becomes_part_of_a_script() {
        let variables = [("ROOT".to_owned(), "/a '$(b)' ${ROOT}".to_owned())];
        for (line, expected) in [
            (r#"sh "${ROOT}/it's" ${ROOT}"#, r#"sh "${ROOT}/it's" ${ROOT}"#),
            ("sh '${ROOT}/x ${OTHER}'", r#"sh ''"${ROOT}"'/x ${OTHER}'"#),
            (r"echo \' ${ROOT}", r"echo \' ${ROOT}"),
        ] {
            assert_eq!(words(&Program::Shell(line.into()), &variables)[2], expected);
        }
        let program = Program::Words(vec!["${ROOT}/x".into(), "${OTHER}".into()]);
        assert_eq!(words(&program, &variables), ["/a '$(b)' ${ROOT}/x", "${OTHER}"]);
    }
}
