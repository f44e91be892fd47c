//! Hands the host whatever id a test gives it.

use cordon_sdk::panes::{self, Pane};
use cordon_sdk::{Result, arguments, bail, tool};

#[arguments]
struct Act {
    op: String,
    #[serde(default)]
    id: String,
    #[serde(default)]
    text: String,
}

/// Does one thing with a pane.
#[tool]
fn act(Act { op, id, text }: Act) -> Result<String> {
    let pane = Pane { id, title: String::new(), running: true };
    Ok(match op.as_str() {
        "open" => panes::shell(&text)?.id,
        "list" => panes::list()?.into_iter().map(|pane| pane.title).collect::<Vec<_>>().join(" "),
        "read" => pane.read()?,
        "send" => pane.send(&text)?.to_string(),
        "run" | "wait" => {
            cordon_sdk::log::info(format!("{op}: {text}"));
            let waited =
                if op == "run" { pane.send(&text).and_then(|_| pane.wait()) } else { pane.wait_for(&text) }?;
            format!("{:?} {:?} {}", waited.outcome, waited.exit_status, waited.output.trim_end())
        }
        "close" => pane.close().map(|()| String::new())?,
        _ => bail!("unknown op"),
    })
}

cordon_sdk::export!(act);
