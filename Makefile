# The project's entry points. Each installs the Debian packages that it lacks, then calls CMake.
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CONFIGURE = CMAKE_GENERATOR=Ninja cmake -S . --log-level=WARNING -DCMAKE_UNITY_BUILD=ON
CTEST = ctest --parallel $(JOBS) --output-on-failure --no-tests=error --timeout 600
PAGES_WITH_EXAMPLES = README.md docs/tutorial.md docs/shapes.md docs/outcomes.md docs/python.md docs/families.md docs/engine.md docs/privacy.md docs/wasserstein.md
# These repeat on larger data the code that other tests run, and would take minutes when sanitized.
# Each is how a test's name begins. CTest ignores a pattern with over nine groups, so they have none.
LONG_EXPERIMENTS = Audit.Finds BoundedScores.AreNo BoundedScores.GetTheir BoundedScores.SharesAnd \
  Check.HasTheMean Check.LeadsWith Check.MeasuresAMisfit Check.NamesEach Check.TakesTheErrorOfRandom \
  Claim.EveryRandom Claim.TheRows Cluster.*RangeOfK Cluster.GivesThePooledFitWithGroups \
  Command.ReproduceWrites Fit/EveryMethod.FindsTheSame Fit/EveryMethod.TakesWhole \
  GeneralObjective.Needs Methods.End Passes.TheCriticsQuad \
  Search.Keeps Search.OverFour Search.Recovers Search.Spends \
  Shapes.ASmallCount Shapes.HeavyTailsOn Shapes.NoFormulaFor Shapes.NormalDataWith Shapes.OnlyThe \
  Shapes/EveryShape WassersteinObjective.AWrongKnown WassersteinObjective.SaysWhen \
  WassersteinObjective.TheObjectiveAnd WassersteinObjective.TwoClasses Wmlr.Alone
DRAWS ?= 5000
SEED ?= 1
export JOBS

.PHONY: all demo test release test-release sanitize property bench lint format clean
.NOTPARALLEL:

all:
	@scripts/packages build
	$(CONFIGURE) -B build
	cmake --build build --parallel $(JOBS) --target wmlr_command

demo: all
	@examples/demo build/wmlr build

test:
	@scripts/packages build test python r r-test
	scripts/python-env
	$(CONFIGURE) -B build -DWMLR_TESTS=ON -DWMLR_PYTHON=ON
	cmake --build build --parallel $(JOBS)
	$(CTEST) --test-dir build
	scripts/test-install build
	.venv/bin/pytest --quiet --numprocesses $(JOBS)
	.venv/bin/python scripts/test-docs $(PAGES_WITH_EXAMPLES)
	scripts/test-r build

release: export CMAKE_CXX_COMPILER_LAUNCHER = ccache
release: export CCACHE_BASEDIR = $(CURDIR)
release:
	@scripts/packages build python r release
	scripts/python-env
	$(CONFIGURE) -B build
	cmake --build build --parallel $(JOBS) --target wmlr_standalone
	rm -rf dist
	scripts/release dist

test-release: release
	scripts/test-release dist

sanitize:
	@scripts/packages build test
	$(CONFIGURE) -B build-sanitize -DWMLR_TESTS=ON -DCMAKE_BUILD_TYPE=Sanitize
	cmake --build build-sanitize --parallel $(JOBS)
	$(CTEST) --test-dir build-sanitize --exclude-regex "^($$(echo '$(LONG_EXPERIMENTS)' | tr ' ' '|'))"

property:
	@scripts/packages build test
	$(CONFIGURE) -B build-checked -DWMLR_TESTS=ON -DCMAKE_BUILD_TYPE=Checked
	cmake --build build-checked --parallel $(JOBS) --target test_property
	RC_PARAMS='max_success=$(DRAWS) seed=$(SEED)' build-checked/tests/test_property

bench:
	@scripts/packages build python bench
	scripts/python-env
	$(CONFIGURE) -B build -DWMLR_PYTHON=ON
	cmake --build build --parallel $(JOBS) --target all benchmarks
	bench/run $(PARTS)

lint:
	@scripts/packages build test lint python
	scripts/python-env
	.venv/bin/ruff format --check
	.venv/bin/ruff check
	.venv/bin/mypy
	shellcheck .ci/run bench/run examples/demo r/configure r/cleanup $$(grep -l '^#!.*sh$$' scripts/*)
	Rscript -e 'found <- c(lintr::lint_package("r"), unlist(lapply(c("bench", "tests"), lintr::lint_dir), FALSE))' \
	  -e 'invisible(lapply(found, print)); quit(status = length(found) > 0)'
	scripts/check-layers
	scripts/lint

format:
	@scripts/packages lint python
	scripts/python-env
	scripts/sources . | xargs clang-format -i
	.venv/bin/ruff format

clean:
	rm -rf .venv build build-* dist
