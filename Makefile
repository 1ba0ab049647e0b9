VERSION ?= $(shell git describe --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X github.com/bedel-mcp/bedel/server.Version=$(VERSION)

.PHONY: build dist run test lint generate bench

# build writes the static binary bin/bedel. The tag drops a codec of Gin that Bedel never uses.
build:
	CGO_ENABLED=0 go build -trimpath -tags nomsgpack -ldflags '$(LDFLAGS)' -o bin/bedel ./cmd/bedel

# dist writes Linux binaries, Debian packages and checksums into dist/.
dist:
	VERSION='$(VERSION)' LDFLAGS='$(LDFLAGS)' scripts/dist

# run serves the simulated school or, with MOODLE=DIR, a real site.
run: build
	bin/bedel $(if $(MOODLE),serve --moodle '$(MOODLE)',demo) $(ARGS)

# test runs every test that this machine can, and says what it skipped and why.
test:
	go run ./internal/testreport $(TESTFLAGS) ./...

# bench measures Bedel beside direct calls to the site of BEDEL_TEST_MOODLE.
bench: build
	go run ./internal/bench $(BENCHFLAGS)

lint:
	go vet ./...
	golangci-lint run

generate:
	go generate ./...

# The endurance tests take minutes. All but conformance need BEDEL_TEST_MOODLE.
.PHONY: conformance load faults limits fuzz
ENDURE = go test ./internal/endurance -count 1 -v -timeout 1h -bedel '$(CURDIR)/bin/bedel' $(ENDUREFLAGS) -run

# conformance needs Node 22 or later.
conformance: build
	cd internal/endurance && npm install --no-package-lock --no-audit --no-fund --ignore-scripts
	$(ENDURE) TestConformance

load: build
	$(ENDURE) TestLoad

faults: build
	$(ENDURE) TestFault

limits: build
	$(ENDURE) TestLimits

# fuzz runs each fuzz target for FUZZTIME.
FUZZTIME ?= 10s
fuzz:
	scripts/fuzz $(FUZZTIME)
