//! The journal of who read and typed into which pane. It never holds a terminal's text.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Endpoint, ServerScope, Uuid, Version};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Resume {
    pub server: ServerScope,
    pub cursor: u64,
}

/// One `data:` line of the stream.
#[derive(Debug, Clone, Serialize)]
pub struct Frame {
    pub version: Version,
    pub server: ServerScope,
    #[serde(flatten)]
    pub news: News,
}

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum News {
    Ready { after: u64, observation_status: ObservationStatus },
    Status { observation_status: ObservationStatus },
    Batch { after: u64, cursor: u64, gap: Option<Gap>, receipts: Vec<Receipt> },
    Retired,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Gap {
    pub from: u64,
    pub through: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Poll {
    pub resume: Resume,
    /// 1000 by default.
    #[schemars(range(min = 1, max = 30_000))]
    pub wait_ms: Option<u64>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Polled {
    pub cursor: Resume,
    pub batch: Option<Frame>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum OperationKind {
    #[serde(rename = "workspace.pane.send")]
    Send,
    #[serde(rename = "workspace.pane.read")]
    Read,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    Accepted,
    Observed,
    Rejected,
    TimedOut,
}

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "type", rename = "interaction.receipt", rename_all = "camelCase")]
pub struct Receipt {
    pub sequence: u64,
    pub operation_id: Uuid,
    pub workspace_name: String,
    pub at: Timestamp,
    /// An [`super::Origin`], or `external`.
    pub origin: &'static str,
    pub operation_kind: OperationKind,
    pub phase: Phase,
    pub target: Target,
    pub source_semantic_pane_id: Option<String>,
    pub summary: Summary,
    pub proof: Option<Proof>,
    pub resource_revision: (),
    pub evidence: Evidence,
}

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "kind", rename = "pane", rename_all = "camelCase")]
pub struct Target {
    pub semantic_pane_id: String,
}

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum Summary {
    Authored { operation_kind: OperationKind, character_count: usize, byte_count: usize, submitted: bool },
    Observed { operation_kind: OperationKind, observed_only: bool },
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Proof {
    pub operation_kind: OperationKind,
    pub observed: bool,
    pub semantic_pane_id: String,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Evidence {
    pub schema_version: Version,
    pub interaction_id: Uuid,
    pub revision: u32,
    pub endpoints: Endpoints,
    pub actor: Actor,
    pub observation: Observation,
    pub effect: Effect,
    pub occurred_at: Option<Timestamp>,
    pub time_basis: &'static str,
    pub received_at: Timestamp,
}

#[derive(Debug, Clone, Serialize)]
pub struct Endpoints {
    pub destination: Endpoint,
    pub source: Option<Endpoint>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum Actor {
    Unknown { reason: &'static str },
    Cooperative { binding_id: Uuid, agent_run_id: () },
}

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum Observation {
    Admission { operation_id: Uuid },
    CooperativeCompletion { operation_id: Uuid, verification: &'static str },
    StockHook { command: &'static str },
}

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Effect {
    Unknown,
    InputEnqueued,
    SnapshotProduced,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObservationStatus {
    pub schema_version: Version,
    pub environment_id: Uuid,
    pub server_scope: ServerScope,
    /// `stock-hooks` or `unavailable`. `native-journal` needs a patched tmux.
    pub method: &'static str,
    pub capability_version: Option<u32>,
    pub commands: &'static [&'static str],
    pub effects: [(); 0],
    pub coverage: &'static str,
    pub cursor: (),
    pub last_gap: Option<LastGap>,
    pub dropped_count: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct LastGap {
    pub reason: &'static str,
    pub at: Timestamp,
    pub range: (),
}
