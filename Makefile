# Each target installs what it needs, given Rust and, for all but `build` and `demo`, Python 3.11.

TARGET_DIR := $(or $(CARGO_TARGET_DIR),target)
VENV := .venv/bin
DEMO := $(TARGET_DIR)/demo

# Cargo picks features from the packages selected. Selecting them all lets tests and dist/ share one build of wasmtime.
HOST := --release --workspace --locked
GUEST := --profile guest --target wasm32-wasip2 --locked

export FRESNEL_TEST_PYTHON := $(CURDIR)/$(VENV)/python

.PHONY: build demo lint test bench bench-quick clean python-env jdk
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

lint: python-env
	cargo fmt --all --check
	cargo fmt --manifest-path benches/native/Cargo.toml --check
	$(VENV)/ruff check
	$(VENV)/ruff format --check
	$(VENV)/mypy --strict benches
	$(VENV)/shellcheck .ci/run $(filter-out %.txt,$(wildcard scripts/*))
	cargo clippy $(HOST) --all-targets -- -D warnings
	scripts/with-wasm cargo clippy $(GUEST) -p fresnel -p fresnel-examples -p fresnel-test-pipelines \
		--lib --examples -- -D warnings

test: lint build
	scripts/with-wasm cargo build $(GUEST) -p fresnel-test-pipelines
	scripts/with-wasm --target wasm32-wasip1 cargo test $(HOST)

bench: jdk build
	scripts/python-env benches/requirements.txt
	$(VENV)/python benches/compare.py fresnel flink-batch flink-streaming --scale 4 --mean 2.5 --each 1.5

bench-quick: python-env build
	$(VENV)/python benches/compare.py fresnel native

clean:
	cargo clean
	rm -rf dist .venv benches/native/target .mypy_cache .ruff_cache

python-env:
	@scripts/python-env

jdk:
	@javac -version >/dev/null 2>&1 || { echo "Flink needs a JDK, 17 or later, and there is no javac on PATH" >&2; exit 2; }
