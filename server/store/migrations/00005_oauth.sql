-- +goose Up
CREATE TABLE pending_signins (
    id         TEXT PRIMARY KEY, -- A digest.
    browser    TEXT NOT NULL,    -- A digest of the browser's cookie.
    sealed     TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX pending_signins_expiry ON pending_signins (expires_at);
