# make        builds build/stanpede, and the C library beside it
# make demo   also fits an example
# make test   also runs the tests
# make dist   leaves an archive in dist/ that runs on any Linux with glibc 2.28
# make wheels leaves a Python wheel there, for the same systems
# make windows, make arm64   leave an archive and a wheel there for 64-bit Windows, or for Linux on Arm
#
# `dist` and `wheels` take their tools from conda-forge, without admin rights. The others install the Debian or Ubuntu
# packages that they lack; PACKAGES=no turns that off.
# The build itself is CMake's: CC and CXX choose the compiler, and BUILD the folder.

BUILD ?= build
PACKAGES ?= yes

install_packages = $(if $(filter yes,$(PACKAGES)),@scripts/install-packages $(1))
configure = cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING

.PHONY: all demo test dist wheels windows arm64 clean
.NOTPARALLEL:

all:
	$(call install_packages,build)
	@test -f $(BUILD)/build.ninja || $(configure)
	cmake --build $(BUILD) --target stanpede libraries

demo: all
	$(BUILD)/stanpede sample examples/germination/model.stan --data examples/germination/data.json \
	  --seed 1 --output $(BUILD)/demo-fit --overwrite

test:
	$(call install_packages,build test)
	$(configure)
	cmake --build $(BUILD) --target stanpede libraries tests
	ctest --test-dir $(BUILD) --output-on-failure --parallel $$(nproc)

dist:
	scripts/make-portable archive

wheels:
	scripts/make-portable wheels

windows arm64:
	$(call install_packages,build cross)
	BUILD=$(BUILD) scripts/make-cross $@

clean:
	rm -rf $(BUILD)
