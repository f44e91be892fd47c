//! An entry's file, in format 1. It is a row of records, each after its length in four little-endian bytes.
//!
//! The first is a [`Header`], and the others are [`Record`]s. Both are in Postcard's encoding, which stores the position
//! of each field and case, so new cases go last and nothing else may change.

use std::ffi::OsString;
use std::io::Read;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::repositories::Staged;
use super::tree::ItemId;
use crate::{Kind, Status, Time};

pub const FORMAT: u32 = 1;

/// A file's old content is kept in pieces of this size, so a small change to a large file keeps little.
pub const BLOCK: u64 = 64 << 10;

/// A record holds two paths at most. A longer one is damage.
const MAX_RECORD: u32 = 1 << 20;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    /// None for an undo.
    pub extension: Option<String>,
    /// The tool, hook or script.
    pub what: String,
    pub checkout: Option<OsString>,
    /// The id of the entry that this one undoes.
    pub undoes: Option<String>,
    /// Whether Cordon undid that entry by itself, because it was stopped.
    pub is_rollback: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Record {
    /// What a file, folder or link was before the entry first touched it.
    Keep {
        path: OsString,
        before: Before,
    },
    /// A block of the content that an item had. Its bytes follow the record.
    Block {
        item: ItemId,
        offset: u64,
        length: u32,
    },
    /// Something else changed this item in the middle of the entry. What is there now counts as another item.
    Superseded {
        item: ItemId,
    },
    /// These four come before the operation. One that then fails is cut off the file again, so only the last record
    /// can be of an operation that didn't happen.
    Create {
        path: OsString,
    },
    Change {
        item: ItemId,
    },
    Rename {
        item: ItemId,
        to: OsString,
    },
    Remove {
        item: ItemId,
    },
    /// How the last operation left an item. It has no stamp if it is gone, or if something else had a hand in it.
    Left {
        item: ItemId,
        stamp: Option<Stamp>,
    },
    /// What a git index held as the entry left it.
    Staged {
        item: ItemId,
        staged: Staged,
    },
    /// A call that runs outside Cordon may destroy this item, which is kept whole.
    Foreseen {
        item: ItemId,
        fate: Fate,
    },
    /// That call may also destroy this many files, which were not kept because git has them.
    LeftToGit {
        files: u64,
    },
    /// That call in words, which take the place of the header's.
    Described {
        what: String,
    },
    /// That call has ended. A `Found` follows for each item that it has changed, and earlier ones no longer count.
    CallEnded,
    /// It has no stamp if it is gone.
    Found {
        item: ItemId,
        stamp: Option<Stamp>,
    },
}

/// What a call may do to a file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fate {
    pub is_removed: bool,
    pub is_overwritten: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Before {
    pub stamp: Stamp,
    pub owner: (u32, u32),
    /// Where it led, if it was a link.
    pub target: Option<OsString>,
}

/// Tells one version of a file from the next. An undo can give all of it back, so undoing a later entry makes a file
/// match what an earlier one left.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub kind: Kind,
    pub mode: u32,
    pub size: u64,
    pub modified: Time,
}

impl From<Status> for Stamp {
    fn from(Status { kind, mode, size, modified, .. }: Status) -> Self {
        Self { kind, mode, size, modified }
    }
}

pub fn encode(record: &impl Serialize, buffer: &mut Vec<u8>) {
    let start = buffer.len();
    buffer.extend([0; 4]);
    *buffer = postcard::to_extend(record, std::mem::take(buffer)).expect("a record is plain data");
    let length = (buffer.len() - start - 4) as u32;
    buffer[start..start + 4].copy_from_slice(&length.to_le_bytes());
}

/// Gives the record and its size in the file, or none at the end or at a record that a kill cut short.
pub fn decode<T: DeserializeOwned>(file: &mut impl Read) -> Option<(T, u64)> {
    let mut length = [0; 4];
    file.read_exact(&mut length).ok()?;
    let length = Some(u32::from_le_bytes(length)).filter(|length| (1..=MAX_RECORD).contains(length))?;
    let mut bytes = vec![0; length as usize];
    file.read_exact(&mut bytes).ok()?;
    Some((postcard::from_bytes(&bytes).ok()?, 4 + u64::from(length)))
}
