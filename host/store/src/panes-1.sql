CREATE TABLE installation (environment BLOB NOT NULL, generation BLOB NOT NULL, key BLOB NOT NULL) STRICT;

-- `numbered` is above every sequence number that the journal of the tmux process `generation` has given out.
CREATE TABLE servers (
    id TEXT PRIMARY KEY,
    socket BLOB NOT NULL UNIQUE,
    added INTEGER NOT NULL DEFAULT 0,
    generation BLOB,
    numbered INTEGER NOT NULL DEFAULT 0
) STRICT;

-- An id starts with its time, so the oldest come first. `intent` is a keyed digest, and `progress` is JSON.
CREATE TABLE operations (id BLOB PRIMARY KEY, intent BLOB NOT NULL, progress TEXT NOT NULL) STRICT, WITHOUT ROWID;

-- `record` is JSON.
CREATE TABLE contained (id INTEGER PRIMARY KEY, lifetime BLOB NOT NULL UNIQUE, record TEXT NOT NULL) STRICT;
