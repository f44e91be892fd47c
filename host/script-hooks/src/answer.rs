//! What a script's exit code and output mean, by Claude Code's rules.

use cordon_policy::text;
use cordon_protocol::hook::Verdict;
use cordon_protocol::script_hook::ScriptEvent;
use serde_json::Value;

/// The exit code with which a hook objects.
const BLOCK: u8 = 2;

/// How many characters of a failed script's errors the user is shown.
const MAX_ERRORS: usize = 600;

#[derive(Debug, Default, PartialEq)]
pub struct Said {
    /// With [`Verdict::Allow`], the text is context for the model.
    pub verdicts: Vec<(Verdict, String)>,
    pub for_user: Option<String>,
    /// Why the turn is to end.
    pub halt: Option<String>,
    /// How the script failed. The words complete "its hook …".
    pub failure: Option<String>,
    /// Whether it tried to approve or rewrite a call, which no hook may.
    pub oversteps: bool,
}

pub fn read(event: ScriptEvent, code: u8, output: &str, errors: &str) -> Said {
    let (output, errors) = (output.trim(), errors.trim());
    let json = serde_json::from_slice(&text::without_lone_surrogates(output.as_bytes()))
        .ok()
        .filter(Value::is_object);
    let mut said = json.as_ref().map(|json| of_json(event, json)).unwrap_or_default();
    match code {
        0 if json.is_none() && takes_plain_text(event) && !output.is_empty() => {
            said.verdicts.push((Verdict::Allow, output.into()));
        }
        0 => {}
        BLOCK if !can_object(event) => said.for_user = Some(errors.into()),
        BLOCK if said.verdicts.iter().any(|(verdict, _)| *verdict == Verdict::Deny) => {}
        BLOCK => said.verdicts.push((Verdict::Deny, reason(Some(errors)))),
        _ if json.is_some() => {}
        _ => {
            let end = errors.ceil_char_boundary(errors.len().saturating_sub(MAX_ERRORS));
            let errors = text::line(&errors[end..], MAX_ERRORS);
            said.failure = Some(format!("exited with {code}: {errors}").trim_end_matches([':', ' ']).into());
        }
    }
    said
}

fn of_json(event: ScriptEvent, json: &Value) -> Said {
    let own = &json["hookSpecificOutput"];
    let mut said = Said { for_user: json["systemMessage"].as_str().map(Into::into), ..Said::default() };
    if json["continue"] == false {
        said.halt = Some(reason(json["stopReason"].as_str()));
    }
    let permission = own["permissionDecision"].as_str().filter(|_| event == ScriptEvent::PreToolUse);
    match permission {
        Some("deny") => said.verdicts.push((Verdict::Deny, reason(own["permissionDecisionReason"].as_str()))),
        Some("ask") => said.verdicts.push((Verdict::Ask, reason(own["permissionDecisionReason"].as_str()))),
        _ => {}
    }
    if json["decision"] == "block" && can_object(event) {
        said.verdicts.push((Verdict::Deny, reason(json["reason"].as_str())));
    }
    if let Some(context) = own["additionalContext"].as_str().filter(|context| !context.trim().is_empty()) {
        // At a turn's end the model can read something only by going on.
        let verdict = if event == ScriptEvent::Stop { Verdict::Deny } else { Verdict::Allow };
        said.verdicts.push((verdict, context.into()));
    }
    let approves =
        permission == Some("allow") || event == ScriptEvent::PreToolUse && json["decision"] == "approve";
    let rewrites =
        ["updatedInput", "updatedToolOutput", "updatedMCPToolOutput"].iter().any(|key| !own[key].is_null());
    said.oversteps = approves || rewrites;
    said
}

fn takes_plain_text(event: ScriptEvent) -> bool {
    matches!(event, ScriptEvent::SessionStart | ScriptEvent::UserPromptSubmit)
}

fn can_object(event: ScriptEvent) -> bool {
    !matches!(event, ScriptEvent::SessionStart | ScriptEvent::SessionEnd)
}

fn reason(given: Option<&str>) -> String {
    given.filter(|given| !given.trim().is_empty()).unwrap_or("Its hook gave no reason.").into()
}

#[cfg(test)]
mod tests {
    use ScriptEvent::*;
    use Verdict::*;

    use super::*;

    #[test]
    fn codes_and_json_mean_what_they_do_in_claude_code() {
        let own = |fields: &str| format!(r#"{{"hookSpecificOutput": {{{fields}}}}}"#);
        for (event, code, output, expected) in [
            (SessionStart, 0, "plain".into(), Some((Allow, "plain"))),
            (UserPromptSubmit, 0, "{broken".into(), Some((Allow, "{broken"))),
            (PostToolUse, 0, "plain".into(), None),
            (PreToolUse, 2, String::new(), Some((Deny, "errors"))),
            (PreToolUse, 1, String::new(), None),
            (SessionStart, 2, String::new(), None),
            (Stop, 0, r#"{"decision": "block", "reason": "more"}"#.into(), Some((Deny, "more"))),
            (Stop, 2, r#"{"decision": "block", "reason": "more"}"#.into(), Some((Deny, "more"))),
            (PreToolUse, 0, own(r#""permissionDecision": "deny""#), Some((Deny, "Its hook gave no reason."))),
            (
                PreToolUse,
                0,
                own(r#""permissionDecision": "ask", "permissionDecisionReason": "?""#),
                Some((Ask, "?")),
            ),
            (PreToolUse, 0, own(r#""permissionDecision": "allow""#), None),
            (PostToolUse, 0, own(r#""permissionDecision": "deny""#), None),
            (PostToolUse, 0, own(r#""additionalContext": "note""#), Some((Allow, "note"))),
        ] {
            let expected =
                Vec::from_iter(expected.map(|(verdict, text): (_, &str)| (verdict, text.to_owned())));
            assert_eq!(read(event, code, &output, "errors").verdicts, expected, "{event} {code} {output}");
        }
        assert_eq!(read(Stop, 127, "", "no jq\n").failure.unwrap(), "exited with 127: no jq");
        assert_eq!(read(Stop, 0, r#"{"continue": false, "stopReason": "why"}"#, "").halt.unwrap(), "why");
    }
}
