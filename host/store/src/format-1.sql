CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;

-- `grants` and `contents` are JSON. `contents` is what the component was found to offer.
CREATE TABLE consent (
    name TEXT NOT NULL,
    source TEXT NOT NULL,
    digest TEXT NOT NULL,
    grants TEXT NOT NULL,
    contents TEXT NOT NULL,
    PRIMARY KEY (name, source, digest)
) STRICT;

CREATE TABLE variables (
    name TEXT NOT NULL,
    source TEXT NOT NULL,
    variable TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (name, source, variable)
) STRICT;

CREATE TABLE kv (
    name TEXT NOT NULL,
    source TEXT NOT NULL,
    key BLOB NOT NULL,
    value BLOB NOT NULL,
    PRIMARY KEY (name, source, key)
) STRICT;

CREATE TABLE kv_usage (
    name TEXT NOT NULL,
    source TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    PRIMARY KEY (name, source)
) STRICT;

CREATE TABLE secrets (name TEXT PRIMARY KEY, host TEXT NOT NULL, header TEXT NOT NULL, value TEXT NOT NULL) STRICT;

CREATE TABLE project_tokens (checkout BLOB PRIMARY KEY, token TEXT NOT NULL) STRICT;

-- `entry` is JSON.
CREATE TABLE audit (id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, extension TEXT, entry TEXT NOT NULL) STRICT;
CREATE INDEX audit_by_kind ON audit (kind, extension, id);

-- Calls that wait for `cordon approve`. `call` is a digest of the call and its folder.
CREATE TABLE held (
    id TEXT PRIMARY KEY,
    call TEXT NOT NULL UNIQUE,
    directory TEXT NOT NULL,
    summary TEXT NOT NULL,
    since INTEGER NOT NULL,
    approved INTEGER NOT NULL
) STRICT;

-- Conversations that have ended. `job` is JSON, and null once the work is done. `turn` rises with each end.
-- `digest` is of the conversation that was last remembered, and `due` is in milliseconds.
CREATE TABLE endings (
    conversation TEXT PRIMARY KEY,
    turn INTEGER NOT NULL,
    job TEXT,
    due INTEGER NOT NULL,
    digest TEXT
) STRICT;
CREATE INDEX endings_waiting ON endings (due) WHERE job IS NOT NULL;
CREATE INDEX endings_done ON endings (due) WHERE job IS NULL;

CREATE TABLE model_calls (day TEXT NOT NULL, is_outsider INTEGER NOT NULL, calls INTEGER NOT NULL, PRIMARY KEY (day, is_outsider)) STRICT;
