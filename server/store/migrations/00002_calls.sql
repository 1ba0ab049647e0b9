-- +goose Up
CREATE TABLE audit (
    id        VARCHAR(255) PRIMARY KEY,
    at        BIGINT NOT NULL,
    key_id    VARCHAR(255) NOT NULL,
    user_id   BIGINT NOT NULL,
    username  TEXT NOT NULL,
    actor     TEXT NOT NULL,
    tool      VARCHAR(255) NOT NULL,
    effect    TEXT NOT NULL,
    courses   TEXT NOT NULL,
    outcome   VARCHAR(255) NOT NULL,
    detail    TEXT NOT NULL,
    duration  BIGINT NOT NULL, -- Nanoseconds.
    arguments TEXT NOT NULL
);
CREATE INDEX audit_at ON audit (at);
-- The later columns let filters be combined without reading the rows.
CREATE INDEX audit_key ON audit (key_id, at, outcome, tool);
CREATE INDEX audit_user ON audit (user_id, at, outcome, tool);
CREATE INDEX audit_tool ON audit (tool, at, outcome);
CREATE INDEX audit_outcome ON audit (outcome, at);

CREATE TABLE confirmations (
    token      VARCHAR(255) PRIMARY KEY, -- A digest of the token and its key.
    subject    TEXT NOT NULL,            -- A digest of the exact call.
    expires_at BIGINT NOT NULL
);

CREATE TABLE results (
    id         VARCHAR(255) PRIMARY KEY,
    key_id     VARCHAR(255) NOT NULL,
    limits     TEXT NOT NULL,
    tool       TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX results_key ON results (key_id, expires_at);

CREATE TABLE result_pages (
    result_id VARCHAR(255) NOT NULL REFERENCES results (id) ON DELETE CASCADE,
    page      INTEGER NOT NULL,
    sealed    TEXT NOT NULL,
    PRIMARY KEY (result_id, page)
);
