//! What memory is asked, and what it gives.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const CATEGORIES: [&str; 4] = ["correction", "preference", "pattern", "fact"];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Search {
    pub query: String,
    pub all_projects: bool,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub category: Option<String>,
    #[serde(rename = "cwd")]
    pub directory: Option<String>,
    pub limit: Option<u32>,
}

/// Its fields are described in `wit/`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Note {
    #[serde(rename = "type")]
    pub kind: String,
    pub title: String,
    pub text: String,
    pub date: String,
    pub category: Option<String>,
    pub directories: Vec<String>,
    pub file: String,
    pub source: Option<String>,
    /// A learning's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub learning: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Summary {
    pub title: String,
    pub tags: Vec<String>,
    pub body: String,
    pub is_plain: bool,
}

/// Something to learn.
#[derive(Debug, Clone)]
pub struct Lesson {
    pub category: String,
    pub title: String,
    pub body: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Learning {
    pub id: String,
    pub category: String,
    pub title: String,
    pub body: String,
    pub directories: Vec<String>,
    pub exposures: usize,
    pub last_seen: Option<String>,
    pub score: f64,
    pub source: Option<String>,
    /// Why a model thinks it of little value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flagged: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Shelf {
    pub archived: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Stats {
    pub learnings: usize,
    pub exposures: usize,
    pub categories: BTreeMap<String, usize>,
    pub global: usize,
    pub archived: usize,
    pub sessions: usize,
    pub knowledge_pages: usize,
    /// Conversations that have ended and are not yet remembered.
    pub waiting: usize,
    pub last_maintenance: Option<Timestamp>,
    /// In the order in which they are tried.
    pub models: Vec<String>,
    pub model_calls_today: u32,
    pub daily_cap: u32,
    /// What can't be read, and is left as it is.
    pub faults: Vec<String>,
}

/// Each pass's count is of the learnings that it archived.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Consolidated {
    pub before: usize,
    pub after: usize,
    pub duplicates: usize,
    pub contradicted: usize,
    pub condensed: usize,
    pub generalized: usize,
    pub pruned: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Compiled {
    pub sessions: usize,
    pub pages: Vec<String>,
}
