# A Gradle 9 on the PATH, else one fetched by micromamba, else the wrapper.
ifneq ($(shell gradle --version 2>/dev/null | grep '^Gradle 9\.'),)
GRADLE := gradle
else ifneq ($(shell command -v micromamba),)
FETCHED_GRADLE := .tools/gradle/bin/gradle
GRADLE := $(FETCHED_GRADLE)
else
GRADLE := ./gradlew
endif

JAVA := $(if $(JAVA_HOME),$(JAVA_HOME)/bin/)java

# These reach the programs through the environment, so that the shell never parses them.
export FERBERITE_INPUT := $(value INPUT)
export FERBERITE_KEY := $(value KEY)
export FERBERITE_JOBS := $(value JOBS)

.PHONY: jar demo bench test lint format clean tools launchers

jar: tools
	@$(GRADLE) --quiet jar
	@ls build/libs/*.jar

demo: launchers
	@"$(JAVA)" @build/bench/spark.args io.ferberite.bench.Demo

bench: launchers
	@"$(JAVA)" @build/bench/spark.args io.ferberite.bench.Benchmark

test: tools
	cargo test --locked
	$(GRADLE) $(GRADLE_FLAGS) --continue check

lint: tools
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	$(GRADLE) -Plint lint

format: tools
	cargo fmt
	$(GRADLE) --quiet format

clean:
	rm -rf build target

launchers: tools
	@echo 'Building. The first build also downloads the hosts, and takes a few minutes.'
	@$(GRADLE) --quiet benchLaunchers

tools: $(FETCHED_GRADLE)
	@command -v cargo >/dev/null || { echo 'Rust is missing: install it with rustup.' >&2; exit 1; }
	@command -v cc >/dev/null || { echo 'A C compiler is missing: install gcc or clang.' >&2; exit 1; }
	@"$(JAVA)c" --release 17 --version >/dev/null 2>&1 || { echo 'A JDK is missing: install version 17 or later.' >&2; exit 1; }

.tools/gradle/bin/gradle:
	@echo 'Fetching Gradle.'
	@micromamba create --yes --quiet --no-deps --prefix "$(CURDIR)/.tools/gradle" --channel conda-forge gradle=9.3.1
