-- +goose Up
CREATE TABLE members (
    id             VARCHAR(255) PRIMARY KEY,
    name           TEXT NOT NULL,
    email          VARCHAR(255) NOT NULL UNIQUE, -- In lower case.
    role           INTEGER NOT NULL,
    password       TEXT NOT NULL,                -- A bcrypt hash.
    moodle_user_id BIGINT UNIQUE,
    created_at     BIGINT NOT NULL
);

CREATE TABLE member_links (
    id         VARCHAR(255) PRIMARY KEY,
    digest     VARCHAR(255) NOT NULL UNIQUE,
    purpose    TEXT NOT NULL,
    role       INTEGER NOT NULL,
    note       TEXT NOT NULL,
    member_id  VARCHAR(255) REFERENCES members (id) ON DELETE CASCADE,
    made_by    VARCHAR(255) REFERENCES members (id) ON DELETE CASCADE,
    expires_at BIGINT NOT NULL
);

-- A session names a member or a Moodle user, whichever signed in.
CREATE TABLE browser_sessions (
    digest         VARCHAR(255) PRIMARY KEY,
    member_id      VARCHAR(255) REFERENCES members (id) ON DELETE CASCADE,
    moodle_user_id BIGINT NOT NULL,
    expires_at     BIGINT NOT NULL
);

CREATE TABLE admin_tokens (
    id         VARCHAR(255) PRIMARY KEY,
    digest     VARCHAR(255) NOT NULL UNIQUE,
    name       TEXT NOT NULL,
    member_id  VARCHAR(255) NOT NULL REFERENCES members (id) ON DELETE CASCADE,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE history (
    id      VARCHAR(255) PRIMARY KEY,
    at      BIGINT NOT NULL,
    actor   TEXT NOT NULL,
    action  TEXT NOT NULL,
    subject VARCHAR(255) NOT NULL,
    detail  TEXT NOT NULL
);
CREATE INDEX history_subject ON history (subject, id);
