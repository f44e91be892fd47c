//! The keys of `config.json` for memory, and for the model that keeps it.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct MemorySettings {
    /// Whether conversations are summarised at their end, and given memory at their start.
    pub enabled: bool,
    /// In characters, as is the next.
    pub learnings_budget: usize,
    pub sessions_budget: usize,
    pub recency_window_days: NonZeroU32,
    pub search_max_results: NonZeroU32,
    pub knowledge_enabled: bool,
    pub maintenance: Maintenance,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Maintenance {
    pub enabled: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct InferenceSettings {
    /// An assistant's name, or `auto`.
    pub provider: String,
    /// Of an OpenAI-compatible API. With one, no assistant is asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The name of the secret that is sent to `url`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
    pub timeout_seconds: NonZeroU32,
    pub retry_seconds: u32,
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
