-- +goose Up
CREATE TABLE changes (
    id       VARCHAR(255) NOT NULL,
    step     INTEGER NOT NULL,
    call_id  VARCHAR(255) NOT NULL REFERENCES audit (id) ON DELETE CASCADE, -- The client's call.
    write_id VARCHAR(255) NOT NULL, -- This write's own record, which differs inside a built-in tool.
    sealed   TEXT NOT NULL,         -- The before- and after-values.
    PRIMARY KEY (id, step)
);
CREATE INDEX changes_call ON changes (call_id);
CREATE INDEX changes_write ON changes (write_id);
