# Each target installs what it needs, given Rust. All but `build` and `demo` need Python 3.11 too, and `lint`, `test` and
# `conformance` need Go, a JDK and Maven for the examples and suites in those languages.

TARGET_DIR := $(or $(CARGO_TARGET_DIR),target)
VENV := .venv/bin
DEMO := $(TARGET_DIR)/demo

# Cargo picks features from the packages selected. Selecting them all lets tests and dist/ share one build of wasmtime.
HOST := --release --workspace --locked
GUEST := --profile guest --target wasm32-wasip2 --locked

export FRESNEL_TEST_PYTHON := $(CURDIR)/$(VENV)/python

CONFORMANCE := PYTHON="$(FRESNEL_TEST_PYTHON)" scripts/with-service tests/conformance

.PHONY: build demo lint test conformance check-install bench bench-quick bench-python clean python-env jdk
# Cargo already uses every core, and locks its target folder.
.NOTPARALLEL:

build:
	cargo build $(HOST) --bins
	scripts/with-wasm cargo build $(GUEST) -p fresnel-examples --examples
	scripts/fill-dist "$(TARGET_DIR)"

demo: build
	@rm -rf "$(DEMO)" && mkdir -p "$(DEMO)" && cp LICENSE "$(DEMO)/text-license.txt"
	dist/fresnel run dist/examples/wordcount.wasm -- --input "$(DEMO)" --output "$(DEMO)/counts"
	@echo "The ten commonest words in LICENSE:"
	@sort -k2,2nr -k1,1 "$(DEMO)"/counts* >"$(DEMO)/sorted" && head -n 10 "$(DEMO)/sorted"

lint: python-env jdk
	cargo fmt --all --check
	cargo fmt --manifest-path benches/native/Cargo.toml --check
	$(VENV)/ruff check
	$(VENV)/ruff format --check
	$(VENV)/mypy --config-file sdks/python/pyproject.toml sdks/python/src sdks/python/hatch_build.py benches \
		examples/python examples/sql
	$(VENV)/shellcheck .ci/run $(filter-out %.txt,$(wildcard scripts/*)) tests/conformance/*/run benches/against-prism \
		sdks/python/check-install sdks/python/src/fresnel_beam/bin/python-worker
	test -z "$$(gofmt -l examples/go tests/conformance/go)"
	go vet -C examples/go .
	mvn --batch-mode --quiet --file examples/java/pom.xml compile
	cargo clippy $(HOST) --all-targets -- -D warnings
	scripts/with-wasm cargo clippy $(GUEST) -p fresnel -p fresnel-examples -p fresnel-test-pipelines \
		--lib --examples -- -D warnings

test: lint build
	scripts/with-wasm cargo build $(GUEST) -p fresnel-test-pipelines
	scripts/with-wasm --target wasm32-wasip1 cargo test $(HOST)
	$(VENV)/pytest --quiet sdks/python
	$(CONFORMANCE)/python/run portable --min-on-endpoint=74
	$(CONFORMANCE)/python/run faults

# Beam's own test suites in full. It takes about 20 minutes.
conformance: python-env jdk build
	for suite in portable portable-streaming faults examples vr transforms yaml dataframe; do \
		$(CONFORMANCE)/python/run $$suite || exit; \
	done
	$(CONFORMANCE)/sql/run
	$(CONFORMANCE)/java/run "$(TARGET_DIR)/conformance-java.tsv"
	$(CONFORMANCE)/go/run "$(TARGET_DIR)/conformance-go.tsv"

# Installs the Python package outside the checkout, from a wheel and from a git URL.
check-install: build
	sdks/python/check-install wheel
	sdks/python/check-install git

bench: jdk build
	scripts/python-env benches/requirements.txt
	$(VENV)/python benches/compare.py fresnel flink-batch flink-streaming --scale 4 --mean 2.5 --each 1.5

bench-quick: python-env build
	$(VENV)/python benches/compare.py fresnel native

bench-python: python-env build
	GOBIN="$(CURDIR)/$(VENV)" go install github.com/apache/beam/sdks/v2/go/cmd/prism@v2.77.0
	PATH="$(CURDIR)/$(VENV):$$PATH" benches/against-prism --scale 0.1 --workloads wordcount window_mean sessions join
	PATH="$(CURDIR)/$(VENV):$$PATH" benches/against-prism --scale 0.005 --workloads dedupe --repeat 1

clean:
	cargo clean
	rm -rf dist .venv benches/native/target .mypy_cache .ruff_cache

python-env:
	@scripts/python-env sdks/python/requirements.txt tests/conformance/python/requirements.txt

jdk:
	@javac -version >/dev/null 2>&1 || { echo "This needs a JDK, 17 or later, and there is no javac on PATH" >&2; exit 2; }
