CREATE TABLE files (path TEXT PRIMARY KEY, stamp TEXT NOT NULL, fault TEXT) STRICT, WITHOUT ROWID;

-- `time` orders them.
CREATE TABLE documents (id INTEGER PRIMARY KEY, file TEXT NOT NULL, kind TEXT NOT NULL, category TEXT, time TEXT NOT NULL) STRICT;
CREATE INDEX documents_by_file ON documents (file);

-- `note` is JSON, and holds its text only where that is not the body in `words`.
CREATE TABLE notes (id INTEGER PRIMARY KEY, note TEXT NOT NULL) STRICT;

CREATE TABLE places (document INTEGER, place TEXT, kind TEXT NOT NULL, time TEXT NOT NULL, PRIMARY KEY (document, place)) STRICT, WITHOUT ROWID;
CREATE INDEX places_newest ON places (place, kind, time);

CREATE VIRTUAL TABLE words USING fts5(title, body, tags, tokenize = 'porter unicode61 remove_diacritics 2');

PRAGMA user_version = 1;
