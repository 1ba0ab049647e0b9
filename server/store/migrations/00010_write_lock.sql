-- +goose Up
-- On a database server, every transaction locks this one row first.
CREATE TABLE write_lock (
    id INTEGER PRIMARY KEY
);
INSERT INTO write_lock (id) SELECT 1 FROM (SELECT COUNT(*) AS n FROM write_lock) present WHERE n = 0;
