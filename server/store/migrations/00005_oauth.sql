-- +goose Up
CREATE TABLE pending_signins (
    id         VARCHAR(255) PRIMARY KEY, -- A digest.
    browser    TEXT NOT NULL,            -- A digest of the browser's cookie.
    sealed     TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX pending_signins_expiry ON pending_signins (expires_at);

ALTER TABLE access_keys ADD COLUMN parent VARCHAR(255) NOT NULL DEFAULT ''; -- The key that this one is within.
CREATE INDEX access_keys_parent ON access_keys (parent);

CREATE TABLE oauth_clients (
    id            VARCHAR(255) PRIMARY KEY,
    name          TEXT NOT NULL,
    redirect_uris TEXT NOT NULL,
    created_at    BIGINT NOT NULL
);
CREATE INDEX oauth_clients_created ON oauth_clients (created_at);

CREATE TABLE oauth_grants (
    id         VARCHAR(255) PRIMARY KEY,
    client_id  VARCHAR(512) NOT NULL,
    holder     VARCHAR(255) NOT NULL, -- The person, or the key that they pasted.
    key_id     VARCHAR(255) NOT NULL, -- Empty until the code is exchanged.
    generation BIGINT NOT NULL,       -- Of the one token that works: 0 is the code, then each refresh token.
    consent    TEXT NOT NULL,         -- Sealed.
    expires_at BIGINT NOT NULL        -- Of that token.
);
CREATE INDEX oauth_grants_client ON oauth_grants (client_id);
CREATE INDEX oauth_grants_holder ON oauth_grants (holder, expires_at);
CREATE INDEX oauth_grants_key ON oauth_grants (key_id);
