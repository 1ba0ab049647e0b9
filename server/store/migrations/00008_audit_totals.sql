-- +goose Up
-- Calls per quarter of an hour, so that a day in any time zone is whole slots.
CREATE TABLE audit_totals (
    slot   BIGINT NOT NULL,
    tool   VARCHAR(255) NOT NULL,
    calls  BIGINT NOT NULL,
    errors BIGINT NOT NULL,
    PRIMARY KEY (slot, tool)
);
