//! Hands the host whatever steps a test gives it.

use cordon_sdk::serde_json::Value;
use cordon_sdk::ui::{self, Direction, Panel, Ran, Side, State, Step};
use cordon_sdk::{Json, Result, arguments, tool};

#[arguments]
struct Run {
    steps: Vec<Value>,
}

/// Says what the windows show.
#[tool(read_only)]
fn state() -> Result<Json<State>> {
    ui::state().map(Json)
}

/// Runs steps.
#[tool]
fn run(Run { steps }: Run) -> Result<Json<Ran>> {
    ui::run(&steps).map(Json)
}

/// Runs one step of each kind that the SDK has a type for.
#[tool]
fn tour() -> Result<Json<Ran>> {
    let (direction, side) = (Direction::Vertical, Side::Before);
    ui::run(&[
        Step::SelectChannel { channel_id: "ch-1" },
        Step::CreateTab { tab: Some("Tour"), canvas: false },
        Step::add_pane(Panel::Git),
        Step::AddPane { panel: Panel::FileTree, next_to: Some("$3"), direction, side },
        Step::ReplacePane { pane: "git", panel: Panel::Audit },
        Step::MaximizePane { pane: "$5" },
        Step::RestorePane,
        Step::RemovePane { pane: "audit" },
        Step::OpenFile { path: "a.txt", line: None },
        Step::RenameTab { tab: "Tour", name: "Toured" },
        Step::SetTab { tab: "Chat" },
        Step::RemoveTab { tab: "Toured" },
    ])
    .map(Json)
}

cordon_sdk::export!(state, run, tour);
