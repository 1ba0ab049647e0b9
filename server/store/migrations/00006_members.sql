-- +goose Up
CREATE TABLE members (
    id             TEXT PRIMARY KEY,
    name           TEXT NOT NULL,
    email          TEXT NOT NULL UNIQUE, -- In lower case.
    role           INTEGER NOT NULL,
    password       TEXT NOT NULL,        -- A bcrypt hash.
    moodle_user_id BIGINT UNIQUE,
    created_at     BIGINT NOT NULL
);

CREATE TABLE member_links (
    id         TEXT PRIMARY KEY,
    digest     TEXT NOT NULL UNIQUE,
    purpose    TEXT NOT NULL,
    role       INTEGER NOT NULL,
    note       TEXT NOT NULL,
    member_id  TEXT REFERENCES members (id) ON DELETE CASCADE,
    made_by    TEXT REFERENCES members (id) ON DELETE CASCADE,
    expires_at BIGINT NOT NULL
);

-- A session names a member or a Moodle user, whichever signed in.
CREATE TABLE browser_sessions (
    digest         TEXT PRIMARY KEY,
    member_id      TEXT REFERENCES members (id) ON DELETE CASCADE,
    moodle_user_id BIGINT NOT NULL,
    expires_at     BIGINT NOT NULL
);

CREATE TABLE admin_tokens (
    id         TEXT PRIMARY KEY,
    digest     TEXT NOT NULL UNIQUE,
    name       TEXT NOT NULL,
    member_id  TEXT NOT NULL REFERENCES members (id) ON DELETE CASCADE,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE history (
    id      TEXT PRIMARY KEY,
    at      BIGINT NOT NULL,
    actor   TEXT NOT NULL,
    action  TEXT NOT NULL,
    subject TEXT NOT NULL,
    detail  TEXT NOT NULL
);
CREATE INDEX history_subject ON history (subject, id);
