-- +goose Up
CREATE TABLE audit (
    id        TEXT PRIMARY KEY,
    at        BIGINT NOT NULL,
    key_id    TEXT NOT NULL,
    user_id   BIGINT NOT NULL,
    username  TEXT NOT NULL,
    actor     TEXT NOT NULL,
    tool      TEXT NOT NULL,
    effect    TEXT NOT NULL,
    courses   TEXT NOT NULL,
    outcome   TEXT NOT NULL,
    detail    TEXT NOT NULL,
    duration  BIGINT NOT NULL, -- Nanoseconds.
    arguments TEXT NOT NULL
);
CREATE INDEX audit_at ON audit (at);
CREATE INDEX audit_key ON audit (key_id, at);
CREATE INDEX audit_tool ON audit (tool, at);
CREATE INDEX audit_outcome ON audit (outcome, at);

CREATE TABLE confirmations (
    token      TEXT PRIMARY KEY, -- A digest of the token and its key.
    subject    TEXT NOT NULL,    -- A digest of the exact call.
    expires_at BIGINT NOT NULL
);

CREATE TABLE results (
    id         TEXT PRIMARY KEY,
    key_id     TEXT NOT NULL,
    limits     TEXT NOT NULL,
    tool       TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX results_key ON results (key_id, expires_at);

CREATE TABLE result_pages (
    result_id TEXT NOT NULL REFERENCES results (id) ON DELETE CASCADE,
    page      INTEGER NOT NULL,
    sealed    TEXT NOT NULL,
    PRIMARY KEY (result_id, page)
);
