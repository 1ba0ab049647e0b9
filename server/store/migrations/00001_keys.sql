-- Times are Unix microseconds; 0 means none.
-- Text in a key or an index is VARCHAR, since MySQL indexes at most 768 characters;
-- other text is TEXT. One set of migrations serves every engine: see dialect.go.

-- +goose Up
CREATE TABLE named_values (
    name   VARCHAR(255) PRIMARY KEY,
    sealed TEXT NOT NULL
);

CREATE TABLE access_keys (
    id           VARCHAR(255) PRIMARY KEY,
    name         TEXT NOT NULL,
    origin       TEXT NOT NULL,
    user_id      BIGINT NOT NULL,
    username     TEXT NOT NULL,
    limits       TEXT NOT NULL,
    status       TEXT NOT NULL,
    suspended_by TEXT NOT NULL,
    created_at   BIGINT NOT NULL,
    expires_at   BIGINT NOT NULL,
    serial       TEXT NOT NULL,   -- Changes on rotation, which ends the earlier JWT.
    signed_until BIGINT NOT NULL, -- The expiry inside the current JWT.
    token        TEXT NOT NULL,   -- The Moodle token, sealed; empty once disposed of.
    minted_id    BIGINT NOT NULL  -- The token's id in Moodle, if Bedel minted it.
);
CREATE INDEX access_keys_created ON access_keys (created_at);
CREATE INDEX access_keys_user ON access_keys (user_id, created_at);
