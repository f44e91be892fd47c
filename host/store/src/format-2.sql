-- `grants` is JSON. With no more than these, the extension's tools run without an assistant's prompt.
CREATE TABLE pre_approvals (
    name TEXT NOT NULL,
    source TEXT NOT NULL,
    grants TEXT NOT NULL,
    PRIMARY KEY (name, source)
) STRICT;
