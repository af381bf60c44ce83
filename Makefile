PYTHON ?= python3
PORT ?= 8443
BIN := .venv/bin
READY := .venv/.ready
LOCK := uv pip compile -q --upgrade --universal --python-version 3.15 --no-header --no-annotate

.PHONY: run test lint format e2e e2e-all drills soak bench fuzz manifests lock

$(READY): requirements/dev.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --disable-pip-version-check -r requirements/dev.txt -e .
	touch $@

run: $(READY)
	@echo "Paste this into another terminal, in this directory, to see a pod being patched:"
	@echo
	@echo "  curl -s --cacert certs/ca.crt https://localhost:$(PORT)/mutate -d @examples/review.json | $(BIN)/python examples/show_patch.py"
	@echo
	@KUBECONFIG=/dev/null $(BIN)/rankwire serve --port $(PORT) --drain-seconds 0

test: $(READY)
	$(BIN)/pytest $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY)
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

e2e: $(READY)
	$(BIN)/pytest tests/e2e -m "not slow" --durations=5 $(ARGS)

e2e-all: $(READY)
	$(BIN)/pytest tests/e2e -s $(ARGS)

drills: $(READY)
	$(BIN)/pytest tests/e2e/test_resilience.py -s $(ARGS)

SOAK_FAULTS ?= 200
soak: $(READY)
	SOAK_FAULTS=$(SOAK_FAULTS) $(BIN)/pytest tests/supervisor/test_soak.py

bench: $(READY)
	$(BIN)/pip install -q --disable-pip-version-check -r requirements/bench.txt
	$(BIN)/python -m benchmarks $(ARGS)

FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= annotations reviews manifests supervisor reports
fuzz: $(READY)
	for target in $(FUZZ_TARGETS); do $(BIN)/python -m tests.fuzz.run $$target --seconds=$(FUZZ_SECONDS) || exit; done

manifests: $(READY)
	$$($(BIN)/python -m tests.support.binaries helm) template rankwire manifests/chart --namespace default >manifests/install.yaml

lock:
	$(LOCK) pyproject.toml --generate-hashes -o requirements/runtime.txt
	$(LOCK) pyproject.toml --group dev -c requirements/runtime.txt -o requirements/dev.txt
	$(LOCK) --group bench -c requirements/dev.txt -o requirements/bench.txt
