BIN := .venv/bin

.PHONY: demo test test-full lint conformance reference bench bench-causes bench-real demo-programs

demo: packages-run $(BIN)/unconcealer
	@$(BIN)/unconcealer demo

test: packages-test lint
	$(BIN)/pytest -q -n auto

test-full: packages-full lint
	$(BIN)/pytest -q -n auto -m ''

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

conformance: $(BIN)/unconcealer
	@scripts/conformance.sh

reference: .venv/dev-installed
	$(BIN)/python -m unconcealer.tools.reference > docs/tools.md
	$(BIN)/python -m unconcealer.api.generate

bench: packages-test .venv/dev-installed
	$(BIN)/python bench/speed.py
	$(BIN)/python bench/speed_chip.py
	$(BIN)/python bench/speed_vice.py
	$(BIN)/python bench/speed_loop.py

bench-causes: packages-test .venv/dev-installed
	$(BIN)/python bench/causes.py
	$(BIN)/python bench/causes.py --corrected
	$(BIN)/python bench/symptoms.py
	$(BIN)/python bench/symptoms.py --held-out
	$(BIN)/python bench/values.py --held-out
	$(BIN)/python bench/growth.py

bench-real: packages-test .venv/dev-installed
	$(BIN)/python bench/real score $(ARGS)

demo-programs: packages-test
	$(MAKE) -B -C src/unconcealer/demos

packages-%:
	@scripts/system-packages.sh $*

$(BIN)/pip: | packages-run
	python3 -m venv .venv

$(BIN)/unconcealer: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e .
	@touch $@

.venv/dev-installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	@touch $@
