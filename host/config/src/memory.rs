//! The keys of `config.json` for memory, and for the model that keeps it.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct MemorySettings {
    /// Whether conversations are summarised at their end, and given memory at their start.
    pub enabled: bool,
    /// The most characters of learnings at a start.
    pub learnings_budget: usize,
    /// The most characters of summaries at a start.
    pub sessions_budget: usize,
    /// How long being recent adds to a learning's score.
    pub recency_window_days: NonZeroU32,
    /// For a search that gives no limit.
    pub search_max_results: NonZeroU32,
    /// Whether knowledge pages are compiled at an end, and listed at a start.
    pub knowledge_enabled: bool,
    pub maintenance: Maintenance,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Maintenance {
    /// Whether maintenance runs by itself.
    pub enabled: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct InferenceSettings {
    /// The assistant whose model is asked, or `auto`.
    pub provider: String,
    /// An OpenAI-compatible API, which is asked in place of any assistant.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The model at `url`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The name of the secret that is sent to `url`. It must be bound to that host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    /// For one call.
    pub timeout_seconds: NonZeroU32,
    /// The wait before a summary's second try.
    pub retry_seconds: u32,
    /// The most model calls in a day.
    pub daily_cap: u32,
}

const fn positive(number: u32) -> NonZeroU32 {
    NonZeroU32::new(number).expect("it is not zero")
}

impl Default for MemorySettings {
    fn default() -> Self {
        Self {
            enabled: true,
            learnings_budget: 6000,
            sessions_budget: 5000,
            recency_window_days: positive(90),
            search_max_results: positive(10),
            knowledge_enabled: true,
            maintenance: Maintenance::default(),
        }
    }
}

impl Default for Maintenance {
    fn default() -> Self {
        Self { enabled: true }
    }
}

impl Default for InferenceSettings {
    fn default() -> Self {
        Self {
            provider: "auto".into(),
            url: None,
            model: None,
            secret: None,
            timeout_seconds: positive(120),
            retry_seconds: 15,
            daily_cap: 100,
        }
    }
}
