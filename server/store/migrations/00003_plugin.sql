-- +goose Up
CREATE TABLE plugin_requests (
    digest    VARCHAR(255) PRIMARY KEY, -- Of the request's time and body.
    key_id    VARCHAR(255) NOT NULL,    -- The key that it suspends or resumes, or empty.
    signed_at BIGINT NOT NULL,
    seen_at   BIGINT NOT NULL
);
CREATE INDEX plugin_requests_signed ON plugin_requests (signed_at);
CREATE INDEX plugin_requests_key ON plugin_requests (key_id);

CREATE TABLE plugin_keys (
    key_id VARCHAR(255) PRIMARY KEY REFERENCES access_keys (id) ON DELETE CASCADE,
    role   TEXT NOT NULL,   -- What the plugin's word gave, before any edit.
    held   INTEGER NOT NULL -- 1 if the plugin revoked it under an administrator's suspension.
);
