-- Amounts are millionths of a credit.

-- +goose Up
-- Rows are only ever added. balance, held and spent are what each one moves.
CREATE TABLE credit_entries (
    id                 VARCHAR(255) PRIMARY KEY,
    at                 BIGINT NOT NULL,
    day                VARCHAR(255) NOT NULL,
    kind               TEXT NOT NULL,
    message_id         VARCHAR(255) NOT NULL,
    member_id          TEXT NOT NULL,
    member_name        TEXT NOT NULL,
    balance            BIGINT NOT NULL,
    held               BIGINT NOT NULL,
    spent              BIGINT NOT NULL,
    input_tokens       BIGINT NOT NULL,
    output_tokens      BIGINT NOT NULL,
    cache_read_tokens  BIGINT NOT NULL,
    cache_write_tokens BIGINT NOT NULL,
    estimated          INTEGER NOT NULL
);
CREATE INDEX credit_entries_message ON credit_entries (message_id);
CREATE INDEX credit_entries_day ON credit_entries (day);

-- The sums of credit_entries.
CREATE TABLE credit_totals (
    month     VARCHAR(255) NOT NULL,
    member_id VARCHAR(255) NOT NULL,
    entries   BIGINT NOT NULL,
    balance   BIGINT NOT NULL,
    held      BIGINT NOT NULL,
    spent     BIGINT NOT NULL,
    PRIMARY KEY (month, member_id)
);

CREATE TABLE chat_conversations (
    id         VARCHAR(255) PRIMARY KEY,
    member_id  VARCHAR(255) NOT NULL REFERENCES members (id) ON DELETE CASCADE,
    title      TEXT NOT NULL, -- Sealed.
    updated_at BIGINT NOT NULL
);
CREATE INDEX chat_conversations_member ON chat_conversations (member_id, updated_at);

-- A member's message and all that came of it.
CREATE TABLE chat_turns (
    id              VARCHAR(255) PRIMARY KEY,
    conversation_id VARCHAR(255) NOT NULL REFERENCES chat_conversations (id) ON DELETE CASCADE,
    number          INTEGER NOT NULL,
    state           TEXT NOT NULL,
    version         BIGINT NOT NULL,
    sealed          TEXT NOT NULL,
    UNIQUE (conversation_id, number)
);

-- A turn that a server is working on. It outlives a deleted turn until it is paid for.
CREATE TABLE chat_runs (
    id          VARCHAR(255) PRIMARY KEY,
    turn_id     VARCHAR(255) NOT NULL UNIQUE,
    server      TEXT NOT NULL,
    lease_until BIGINT NOT NULL,
    stopping    INTEGER NOT NULL,
    draft       TEXT NOT NULL -- Sealed.
);

-- The last minute's messages, which deleting a conversation must not forget.
CREATE TABLE chat_sends (
    turn_id   VARCHAR(255) PRIMARY KEY,
    member_id TEXT NOT NULL,
    at        BIGINT NOT NULL
);

CREATE TABLE chat_permissions (
    member_id VARCHAR(255) NOT NULL REFERENCES members (id) ON DELETE CASCADE,
    tool      VARCHAR(255) NOT NULL,
    effect    INTEGER NOT NULL,
    PRIMARY KEY (member_id, tool)
);

-- The keys with which members act as themselves. A row outlives its member until the key is revoked.
CREATE TABLE chat_keys (
    member_id VARCHAR(255) NOT NULL,
    user_id   BIGINT NOT NULL,
    key_id    TEXT NOT NULL,
    terms     TEXT NOT NULL, -- The role and the write access that the chat last gave the key.
    PRIMARY KEY (member_id, user_id)
);
