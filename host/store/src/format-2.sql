-- `grants` is JSON. With no more than these, the extension's tools run without an assistant's prompt.
CREATE TABLE pre_approvals (
    name TEXT NOT NULL,
    source TEXT NOT NULL,
    grants TEXT NOT NULL,
    PRIMARY KEY (name, source)
) STRICT;

-- Built-ins need no consent.
DELETE FROM consent WHERE source = 'built-in';

-- `package` is JSON: the manifest and the parts. `replaces` is the built-in whose place the owner let the extension take.
ALTER TABLE consent RENAME COLUMN contents TO package;
ALTER TABLE consent ADD COLUMN replaces TEXT;
UPDATE consent SET replaces = package ->> 'replaces', package = json_object(
    'manifest', package -> 'manifest',
    'parts', json((
        SELECT json_group_array(json(part)) FROM (
            SELECT json_object('component', json_remove(package, '$.manifest', '$.replaces', '$.skill')) AS part
            WHERE json_array_length(package, '$.tools') + json_array_length(package, '$.withheld')
                + json_array_length(package, '$.subscriptions') > 0
            UNION ALL
            SELECT json_object('skill', package -> 'skill') WHERE package ->> 'skill' IS NOT NULL
        )
    ))
) WHERE json_valid(package);

-- A remote server's OAuth client and tokens. `login` is JSON.
CREATE TABLE logins (
    name TEXT NOT NULL,
    source TEXT NOT NULL,
    login TEXT NOT NULL,
    PRIMARY KEY (name, source)
) STRICT;

-- It keeps a stranger from working out the placeholders of this machine's secrets.
INSERT INTO notes VALUES ('placeholder-key', hex(randomblob(32)));
