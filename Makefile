PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint setup

run: setup
	$(BIN)/accelerate launch run_relation.py --dataset made --sampler edge

test: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

setup: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --requirement requirements.txt --editable .
	touch $@
