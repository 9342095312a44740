# Shortcuts for the presets in CMakePresets.json.
PRESET ?= release
JOBS ?= $(shell nproc)
BUILD = cmake --build --preset $(PRESET) --parallel $(JOBS) --target
# Python itself does not run under the sanitizers.
WITH_PYTHON = $(and $(filter test bench,$(MAKECMDGOALS)),$(filter-out sanitize,$(PRESET)))

.PHONY: all configure demo test bench clean
.NOTPARALLEL:

all: configure
	$(BUILD) kernfit

configure:
	scripts/install-packages build $(if $(filter test,$(MAKECMDGOALS)),test)
	$(if $(WITH_PYTHON),$(MAKE) build/venv/ready)
	cmake --preset $(PRESET) $(if $(WITH_PYTHON),-DKERNFIT_PYTHON=ON -DPython_EXECUTABLE=$(CURDIR)/build/venv/bin/python) $(CMAKE_FLAGS)

build/venv/ready: tests/python/requirements.txt
	python3 -m venv build/venv
	build/venv/bin/pip install --quiet --requirement $<
	touch $@

demo: configure
	$(BUILD) kernfit make_houses make_ringdown
	mkdir -p build/demo
	build/make_houses 20000 1 > build/demo/houses.csv
	build/make_houses 2000 2 > build/demo/new.csv
	cd build/demo && ../kernfit train houses.csv --target price --test new.csv -o houses.safetensors --plot loss.svg
	cd build/demo && ../kernfit predict houses.safetensors new.csv --keep price,district,area -o prices.csv
	head -n 5 build/demo/prices.csv
	build/make_ringdown > build/demo/ringdown.csv
	cd build/demo && ../kernfit fit ringdown.csv --model 'volts ~ a*exp(-t/tau)*cos(2*pi*f*t + phase) + offset' \
	  -o ringdown.json --plot ringdown.svg

test: configure
	$(BUILD) kernfit_tested
	ctest --preset $(PRESET) --parallel $(JOBS)

bench: configure
	$(BUILD) kernfit kernfit_benchmarks kernfit_python make_houses
	build/venv/bin/pip install --quiet --requirement bench/requirements.txt
	PATH=$(CURDIR)/build/venv/bin:$$PATH PYTHONPATH=build/python/site scripts/benchmark cpu

clean:
	rm -rf build build-debug build-sanitize build-fuzz
