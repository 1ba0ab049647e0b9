#!/bin/sh
# Seeds an existing, disposable Moodle with the reference school. Running it
# again changes nothing.
#
#   BEDEL_TEST_MOODLE=/var/www/moodle scripts/seed-moodle.sh [-students 10000] [-sweeps]
set -eu
BEDEL_TEST_MOODLE=$(realpath "${BEDEL_TEST_MOODLE:?set it to the directory of a disposable Moodle}")
cd "$(dirname "$0")/.."
exec go run ./internal/moodletest/seed "$@"
