-- +goose Up
-- Calls per quarter of an hour, so that a day in any time zone is whole slots.
CREATE TABLE audit_totals (
    slot   BIGINT NOT NULL,
    tool   TEXT NOT NULL,
    calls  BIGINT NOT NULL,
    errors BIGINT NOT NULL,
    PRIMARY KEY (slot, tool)
);

-- The later columns let filters be combined without reading the rows.
DROP INDEX audit_key;
DROP INDEX audit_tool;
CREATE INDEX audit_key ON audit (key_id, at, outcome, tool);
CREATE INDEX audit_user ON audit (user_id, at, outcome, tool);
CREATE INDEX audit_tool ON audit (tool, at, outcome);
