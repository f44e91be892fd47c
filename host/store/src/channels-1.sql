-- Threads, side chats and Learn threads too.
CREATE TABLE channels (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    record TEXT NOT NULL,
    layout TEXT
) STRICT;

CREATE TABLE terminals (
    channel INTEGER NOT NULL REFERENCES channels ON DELETE CASCADE,
    pane TEXT NOT NULL,
    lifetime BLOB NOT NULL,
    assistant TEXT,
    PRIMARY KEY (channel, pane)
) STRICT;

-- `body` is the message as JSON. Its id is the column's.
CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    channel INTEGER NOT NULL REFERENCES channels ON DELETE CASCADE,
    body TEXT NOT NULL,
    -- The id that it had in the queue.
    queued_as INTEGER,
    status TEXT AS (body ->> 'status') STORED,
    author TEXT AS (body ->> 'author') STORED
) STRICT;
CREATE INDEX messages_in_order ON messages (channel, id);
CREATE INDEX messages_by_status ON messages (status, channel, id);
CREATE INDEX messages_once_queued ON messages (queued_as) WHERE queued_as IS NOT NULL;

CREATE TABLE explanations (
    channel INTEGER NOT NULL REFERENCES channels ON DELETE CASCADE,
    turn INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (channel, turn)
) STRICT;

CREATE TABLE proposals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    channel INTEGER NOT NULL REFERENCES channels ON DELETE CASCADE,
    body TEXT NOT NULL
) STRICT;
