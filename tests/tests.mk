# Tests, lint and benchmarks. scripts/suites runs what is built here.

.PHONY: check check-sanitizers check-lab lint bench asan tsan installed test-programs bench-programs format \
	lint-format lint-tidy lint-layers lint-shell lint-assertions lint-man lint-package lint-warnings lint-no-bpf

UNITS    := $(patsubst %.c,$(B)/%.o,$(filter-out $(if $(WITH_BPF),,%/kernel_ring.c),$(wildcard tests/unit/*.c)))
MODEL    := $(patsubst %.c,$(B)/%.o,$(wildcard tests/model/*.c))
SCHEDULE := $(patsubst %.c,$(B)/%.o,$(wildcard tests/schedule/*.c))
FUZZERS  := $(patsubst %.c,$(B)/%,$(wildcard tests/fuzz/*.c))
PROGRAMS := $(patsubst %.c,$(B)/%,$(wildcard tests/programs/*.c))
BENCHES  := $(patsubst %.c,$(B)/%,$(wildcard tests/bench/*.c))
C_FILES  := $(shell find bpf cmd libcore tests -name '*.[ch]')
# The lab's modules are built against a kernel's headers, and the BPF programs for another target.
TIDY     := $(patsubst %,$(B)/tidy/%.ok,$(filter-out tests/lab/%,$(filter %.c,$(C_FILES))))
SHELL_FILES := .ci/run $(wildcard scripts/* tests/*/*.bats tests/*.bash tests/*/*.bash tests/*/*.sh \
	       tests/lab/host/*.bats tests/lab/mlx5fw/load docs/recipes/slurm-* docs/recipes/*.bats)

$(B)/tests/unit/run: $(UNITS) $(B)/libcli.a $(B)/libcore.a
	$(call say,LINK)
	$(Q)$(LINK) $^ $(RT_LIBS) $(LDLIBS) -o $@

# The real commands, over a sampler of the model's own.
$(B)/tests/model/run: $(MODEL) $(B)/tests/unit/check.o $(B)/libcli.a $(B)/libcore.a
	$(call say,LINK)
	$(Q)$(LINK) $^ $(RT_LIBS) $(LDLIBS) -o $@

# The real sampler, in virtual time.
$(B)/tests/schedule/run: $(SCHEDULE) $(B)/tests/unit/check.o $(B)/libcli.a $(B)/libcore.a
	$(call say,LINK)
	$(Q)$(LINK) -Wl,--wrap=pthread_create,--wrap=rt_read_text $^ $(RT_LIBS) $(LDLIBS) -o $@

$(FUZZERS): EXTRA := -fsanitize=fuzzer
$(FUZZERS) $(PROGRAMS) $(BENCHES): %: %.o $(B)/libcli.a $(B)/libcore.a
	$(call say,LINK)
	$(Q)$(LINK) $^ $(EXTRA) $(RT_LIBS) $(LDLIBS) -o $@

$(B)/tests/unit/kernel_ring.o $(B)/tests/bench/kernel_rings.o: | $(B)/tests/bpf/filler.skel.h

$(B)/tests/fake/provider.so: $(B)/tests/fake/provider.o
	$(call say,LINK)
	$(Q)$(LINK) -shared $< -o $@

$(B)/tests/fake/client: $(B)/tests/fake/client.o
	$(call say,LINK)
	$(Q)$(LINK) -pie $< -o $@

test-programs: $(PROGRAMS)
bench-programs: $(BENCHES) $(B)/tests/fake/provider.so

# As a user of the library would build against it.
installed: all
	$(Q)$(MAKE) install DESTDIR=$(B)/root
	$(Q)$(CC) tests/programs/capture_client.c -o $(B)/root$(PREFIX)/client $$( \
		PKG_CONFIG_SYSROOT_DIR=$(B)/root PKG_CONFIG_PATH=$(B)/root$(LIBDIR)/pkgconfig \
		$(PKG_CONFIG) --cflags --libs rdmatop)

# The shim is the plain one, since it is loaded into programs that have no sanitizer.
asan: $(B)/librdmatop-shim.so
	$(Q)$(MAKE) B=$(B)/asan CC=$(CLANG) CFLAGS='-O1 -g -w' \
		SANITIZE='-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all' \
		$(B)/asan/rdmatop $(B)/asan/tests/programs/capture_client $(B)/asan/tests/unit/run \
		$(B)/asan/tests/model/run $(B)/asan/tests/schedule/run $(FUZZERS:$(B)/%=$(B)/asan/%)
	$(Q)cp -p $< $(B)/asan/

tsan:
	$(Q)$(MAKE) B=$(B)/tsan CC=$(CLANG) CFLAGS='-O1 -g -w' SANITIZE=-fsanitize=thread \
		$(B)/tsan/rdmatop $(B)/tsan/tests/unit/run

# For packagers: it uses their CC, CFLAGS and B, and needs no sanitizer.
check: all test-programs $(B)/tests/unit/run $(B)/tests/model/run $(B)/tests/schedule/run
	$(Q)scripts/suites unit-plain model-plain schedule-plain cli

check-sanitizers:
	$(Q)scripts/suites unit model schedule threads fuzz cli-asan

check-lab:
	$(Q)scripts/suites lab-6.1 lab-6.12

lint:
	$(Q)scripts/suites lint

format:
	$(Q)clang-format -i $(C_FILES)

lint-format:
	$(Q)clang-format --dry-run -Werror $(C_FILES)

lint-tidy: $(TIDY)

$(B)/tidy/%.ok: % $(filter %.h,$(C_FILES)) .clang-tidy | $(B)/config.h $(SKELETONS) $(B)/tests/bpf/filler.skel.h
	@mkdir -p $(@D)
	$(Q)clang-tidy --quiet $< -- $(if $(filter %.bpf.c,$<),$(BPF_FLAGS),$(RT_CPPFLAGS)) \
		>$@.log 2>&1 || { cat $@.log; false; }
	@touch $@

lint-layers:
	$(Q)scripts/layers

lint-shell:
	$(Q)shellcheck -x $(SHELL_FILES)

lint-assertions:
	$(Q)scripts/assertions $(filter %.bats tests/common.bash tests/cli/%.bash tests/lab/%.bash,$(SHELL_FILES))

lint-man:
	$(Q)mandoc -Tlint -Wwarning man/*

lint-package: deb
	$(Q)lintian --allow-root --fail-on error $(B)/rdmatop_$(VERSION)_*.deb

lint-warnings:
	$(Q)$(MAKE) B=$(B)/strict WERROR=1 all $(B)/strict/tests/unit/run $(B)/strict/tests/model/run test-programs \
		$(B)/strict/tests/schedule/run $(addsuffix .o,$(BENCHES:$(B)/%=$(B)/strict/%))

lint-no-bpf:
	+$(Q)scripts/no-bpf $(B)/no-bpf

# The benchmark of the rings compares with sysprof's. Installing its package would bring in all of GTK.
$(B)/sysprof/libsysprof-capture-4.a:
	@mkdir -p $(@D)
	$(Q)cd $(@D) && apt-get -qq download libsysprof-4-dev 2>/dev/null && dpkg -x ./*.deb root && \
		cp root/usr/lib/*/$(@F) .

$(B)/tests/bench/spsc: $(B)/sysprof/libsysprof-capture-4.a

bench: all test-programs bench-programs
	$(Q)tests/bench/run.sh $(ONLY)
