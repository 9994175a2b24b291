PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test test-tools lint e2e stories soak bench bench-mesh mutants snapshots generate lock

demo: $(READY) ## Show what the hooks would do to the example cluster
	@$(BIN)/meshhooks plan examples/cluster --config examples/settings.yaml --now 2026-03-02T10:00:00Z

test: $(READY) ## The tests that need no cluster
	$(BIN)/pytest -q -n auto --maxprocesses 8 --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

e2e: $(READY) ## The tests on a real cluster: once for each driver, then on Istio; needs root
	tests/cluster/e2e $(ARGS)

test-tools: $(READY) ## The tests that need Helm, kubectl, promtool, gojq or PyPI; needs root, to install them
	tests/cluster/install
	bash -c 'source tests/cluster/paths && pytest -q tests/tools'

stories: $(READY) ## Check the promises in many more stories than `make test` does
	$(BIN)/python -m tests.promises $(or $(SECONDS),3600) $(or $(SEED),1)

soak: $(READY) ## The long soak; `make e2e` has a short one
	SOAK_SECONDS=$(or $(SECONDS),1200) SOAK_SEED=$(or $(SEED),1) tests/cluster/e2e -s -k test_soak

bench: $(READY) ## The figures of docs/reference/performance.md; needs root
	tests/cluster/install
	tests/cluster/with-cluster python -m benchmarks $(ARGS)

bench-mesh: $(READY) ## The figures that need a real Istio
	tests/cluster/install --mesh
	tests/cluster/with-mesh python -m benchmarks proxy

mutants: $(READY) ## Mutation testing of the deciding code
	tests/mutants $(ARGS)

generate: $(READY) ## The files that derive from the schema, the CRD, the reasons and the declared rights
	$(BIN)/python -m scripts.generate

snapshots: $(READY) ## Record snapshots/ again from the real shell-operator
	MESHHOOKS_RECORD=1 DRIVERS=shell-operator tests/cluster/e2e -k test_recorded_context
	$(BIN)/pytest -q tests/unit/test_snapshots.py --snapshot-update

lock: ## Needs uv
	uv pip compile -q --universal --python-version 3.11 --generate-hashes --custom-compile-command 'make lock' \
		pyproject.toml -o requirements/runtime.txt
	uv pip compile -q --universal --python-version 3.11 --generate-hashes --custom-compile-command 'make lock' \
		pyproject.toml --group dev -c requirements/runtime.txt -o requirements/dev.txt

$(READY): pyproject.toml requirements/dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "meshhooks needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --require-hashes -r requirements/dev.txt
	$(BIN)/pip install -q --no-deps -e .
	@touch $@
