export CGO_ENABLED = 0

VERSION ?= $(shell git describe --tags --match 'v[0-9]*' 2>/dev/null || echo v0.1.0)

CORES := $(shell getconf _NPROCESSORS_ONLN)

.PHONY: build demo test test-race test-vm test-azure lint dist bench chaos

build:
	go build -o bin/azrig ./cmd/azrig

# Rehearses both GPU examples on this machine, and removes all that it made.
demo: build
	examples/demo.sh bin/azrig

# Many tests wait for nodes or for Slurm, so more run at once than there are cores.
# Their processes are brief, and would spend much of their lives collecting garbage.
# go vet is part of lint.
test:
	GOGC=400 go test -vet=off -p $$(($(CORES) + 1)) -parallel $$((3 * $(CORES))) -timeout 45m ./...

# The race detector needs a C compiler. Its pause at exit would slow every command.
test-race:
	AZRIG_TEST_SLOW=1 CGO_ENABLED=1 GORACE=atexit_sleep_ms=0 go test -race -short -timeout 60m ./...

# Boots two QEMU guests. It needs root, qemu-system-x86, grub-pc-bin and mmdebstrap.
test-vm:
	go test ./test/vm -count 1 -timeout 3h -v -guests

# Spends money in the subscription AZRIG_TEST_SUBSCRIPTION, and skips without one.
test-azure:
	go test ./cmd/azrig -run 'TestOnAzure$$' -count 1 -timeout 3h -v -azure

# -trimpath shares the build cache with dist.
lint:
	go vet ./...
	GOOS=darwin GOARCH=arm64 go vet -trimpath ./...
	GOOS=windows GOARCH=amd64 go vet -trimpath ./...
	golangci-lint run
	git ls-files -z '*.sh' '.ci/*' | xargs -0 shellcheck -x -P SCRIPTDIR

dist:
	packaging/dist.sh $(VERSION) dist

# These two need root, openssh-server and sudo; bench also pdsh and Ansible.
bench:
	go run ./test/bench

chaos:
	go test ./test -run TestChaos -count 1 -timeout 2h -v -chaos.runs 200
	go test ./cmd/azrig -run TestEdits -count 1 -timeout 2h -v -edits.runs 500
	go test ./cmd/azrig -run TestGeneratedConfigs -count 1 -timeout 2h -configs.runs 500
