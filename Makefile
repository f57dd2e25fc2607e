# Every target builds .venv first. TORCH=xpu or TORCH=cpu takes that build of PyTorch from its own index.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install -c constraints.txt
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile
TORCH_STAMP := $(if $(TORCH),.venv/.torch-$(TORCH))

ifneq ($(filter-out xpu cpu,$(TORCH)),)
$(error TORCH must be xpu or cpu)
endif

.PHONY: help demo test test-quick lint test-backends accuracy fit bench
.NOTPARALLEL:

help:
	@echo 'make demo [VIDEO=FILE]  the whole pipeline, as an MQTT subscriber sees it'
	@echo 'make test               lint, types, import rules and tests'
	@echo 'make test-quick         the cabin logic alone, with no model or server'
	@echo 'make lint               the same without the tests'
	@echo 'make test-backends      slow tests: the optional captioner runtimes and the installer'
	@echo 'make accuracy           score the labelled footage, if you have it'
	@echo 'make fit                fit the estimator to that footage'
	@echo 'make bench              what each camera costs'

demo: .venv/.installed
	@$(BIN)/cabinsight demo $(if $(VIDEO),"$(patsubst ~/%,$(HOME)/%,$(VIDEO))")

test: parts lint
	$(PYTEST)

test-quick: .venv/.installed-dev
	$(PYTEST) tests/pipeline/cabin tests/pipeline/config tests/detectors/test_posture.py

lint: .venv/.installed-dev node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	node_modules/.bin/eslint .

test-backends: parts
	$(BIN)/python -m tests.support.backends
	$(BIN)/pytest -m backends

accuracy: parts
	CABINSIGHT_MODELS=$(CURDIR)/.cache/models $(BIN)/python -m benchmarks.accuracy

fit: parts
	CABINSIGHT_MODELS=$(CURDIR)/.cache/models $(BIN)/python -m benchmarks.accuracy --fit

bench: parts
	CABINSIGHT_MODELS=$(CURDIR)/.cache/models $(BIN)/python -m benchmarks.cameras $(if $(VIDEO),"$(VIDEO)")

.PHONY: parts
parts: .venv/.installed-dev
	$(BIN)/python -m tests.support.prepare

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv

node_modules/.installed: package.json
	@command -v npm >/dev/null || { echo "The pages' linter needs Node.js 18 or later: apt-get install npm"; exit 1; }
	npm install --no-package-lock --ignore-scripts --no-audit --no-fund
	@touch $@

.venv/.torch-%: constraints.txt | $(BIN)/pip
	rm -f .venv/.torch-*
	deploy/install-torch.sh $(BIN)/python $*
	@touch $@

.venv/.installed: pyproject.toml constraints.txt $(TORCH_STAMP) | $(BIN)/pip
	$(INSTALL) -e .
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt $(TORCH_STAMP) | $(BIN)/pip
	$(INSTALL) -e '.[dev]'
	@touch .venv/.installed $@
