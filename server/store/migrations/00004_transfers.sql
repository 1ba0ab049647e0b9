-- +goose Up
CREATE TABLE transfers (
    id          VARCHAR(255) PRIMARY KEY,
    key_id      VARCHAR(255) NOT NULL,
    allowance   VARCHAR(255) NOT NULL, -- Whose quota it counts against.
    key_serial  TEXT NOT NULL,
    key_limits  TEXT NOT NULL,   -- The key's limits when Moodle's data was put here.
    source      TEXT NOT NULL,
    name        TEXT NOT NULL,
    content     TEXT NOT NULL,   -- The file of the latest attempt, in the transfers directory.
    size        BIGINT NOT NULL, -- While bytes arrive, the space reserved for them.
    busy_until  BIGINT NOT NULL, -- An attempt that does not renew this is dead.
    finished_at BIGINT NOT NULL,
    expires_at  BIGINT NOT NULL
);
CREATE INDEX transfers_allowance ON transfers (allowance);
