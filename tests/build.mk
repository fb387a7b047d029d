# Each test_*.c in the folders of tests/unit and tests/e2e is one cmocka program, run from the top folder with
# the binary's path in $HYGATE. `make test T=frame` runs those whose name holds "frame".
TEST_SOURCES := $(sort $(wildcard tests/unit/*/test_*.c tests/e2e/*/test_*.c))
TESTS := $(foreach t,$(patsubst %.c,$(B)/%,$(TEST_SOURCES)),$(if $(findstring $(or $(T),test_),$(notdir $t)),$t))
TEST_NEEDS := $(B)/hygate

.PHONY: test test-e2e test-threads test-packages format lint lint-packages
test: $(TESTS:=.run)
	@echo "$(words $(TESTS)) test programs passed"

test-e2e: $(filter $(B)/tests/e2e/%,$(TESTS:=.run))
	@echo "$(words $^) test programs passed"

test-threads:
	$(Q)TSAN_OPTIONS=suppressions=$(abspath tests/threads.supp) $(MAKE) --no-print-directory test-e2e SANITIZE=thread

# The stand-in's terrain is arithmetic on its caller's bytes. Instrumented, it stalls that server for seconds.
ifeq ($(SANITIZE),thread)
$(B)/sim/terrain.o: private SANITIZERS := -fno-omit-frame-pointer
endif

test-packages:
	$(Q)packaging/deps install test

$(call objects,$(call sources,tests)): | test-packages

$(B)/tests/libsupport.a: $(call objects,$(call sources,tests/support))
	$(Q)mkdir -p $(@D) && rm -f $@ && $(AR) qcs $@ $^

$(patsubst %.c,$(B)/%,$(TEST_SOURCES)): %: %.o $(B)/tests/libsupport.a $(B)/libhygate.a
	$(call say,LINK,$@)
	$(Q)$(LINK) -o $@ $(filter %.o,$^) $(filter %.a,$^) -lcmocka $(LIBS)

$(patsubst %.c,$(B)/%,$(wildcard tests/unit/session/*.c)): $(B)/tests/fake/world.o

# The output is held back, so that programs which run side by side do not mix theirs.
.SECONDEXPANSION:
.PHONY: $(TESTS:=.run)
$(TESTS:=.run): %.run: % $$(TEST_NEEDS)
	$(Q)if HYGATE_SERVICE_CONFIG= HYGATE=$(abspath $(B)/hygate) timeout 300 $< >$<.log 2>&1; \
	then printf '%s  %s\n' "$$(grep '^\[  PASSED  \]' $<.log | tail -n 1)" $(patsubst $(B)/%,%,$<); \
	else cat $<.log; exit 1; fi

C_FILES = $(sort $(shell find $(FOLDERS) cli tests -name '*.[ch]'))
SHELL_FILES := packaging/deps .ci/run tests/lint-structure tests/picture/take

lint-packages:
	$(Q)packaging/deps install lint test

format: lint-packages
	$(Q)clang-format -i $(C_FILES)

.PHONY: lint-structure
lint-structure:
	$(Q)tests/lint-structure $(wildcard $(FOLDERS)) cli

lint: lint-structure $$(patsubst %.c,$(B)/%.tidy,$$(filter %.c,$$(C_FILES))) | lint-packages
	$(Q)clang-format --dry-run -Werror $(C_FILES)
	$(Q)shellcheck $(SHELL_FILES)
	$(Q)mandoc -T lint -W warning $(wildcard docs/man/*)

# The object stands for the headers that the file includes.
$(B)/%.tidy: %.c $(B)/%.o .clang-tidy | lint-packages
	$(call say,TIDY,$<)
	$(Q)clang-tidy --quiet $< -- $(HG_CPPFLAGS) >$@ 2>&1 || { cat $@; exit 1; }

$(B)/tests/unit/net/test_quic_frames: private LIBS += -Wl,--wrap=ngtcp2_crypto_encrypt_cb

# Compiles the tests, the benchmarks, the soak and the fuzz targets without running any.
.PHONY: test-objects
test-objects: $(call objects,$(call sources,tests))
