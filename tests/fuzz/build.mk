# Each tests/fuzz/fuzz_*.c is one libFuzzer target. `make fuzz` runs each for SECONDS; T=rules picks by name.
# They are built by clang in build/fuzz, which also keeps each one's corpus, and the input of a failure.
FUZZ_SOURCES := $(sort $(wildcard tests/fuzz/fuzz_*.c))
FUZZERS := $(patsubst %.c,$(B)/%,$(FUZZ_SOURCES))
CHOSEN_FUZZERS := $(foreach f,$(FUZZERS),$(if $(findstring $(or $(T),fuzz_),$(notdir $f)),$f))
SECONDS ?= 600

.PHONY: fuzz fuzz-chosen $(FUZZERS:=.run)
fuzz:
	$(if $(strip $(CHOSEN_FUZZERS)),,$(error no target has "$(T)" in its name: $(FUZZ_SOURCES:tests/fuzz/fuzz_%.c=%)))
	$(Q)packaging/deps install fuzz
	$(Q)$(MAKE) --no-print-directory fuzz-chosen B=build/fuzz CC=clang SANITIZE=fuzzer-no-link,address,undefined \
		CFLAGS='-O1 -gline-tables-only -Wno-unknown-warning-option -Wno-missing-field-initializers'

fuzz-chosen: $(CHOSEN_FUZZERS:=.run)

$(FUZZERS): %: %.o $(call objects,$(filter-out $(FUZZ_SOURCES),$(wildcard tests/fuzz/*.c))) \
		$(B)/tests/libsupport.a $(B)/libhygate.a
	$(call say,LINK,$@)
	$(Q)$(LINK) -fsanitize=fuzzer -o $@ $(filter %.o,$^) $(filter %.a,$^) -lcmocka $(LIBS)

$(B)/tests/fuzz/fuzz_captures: $(call objects,$(filter-out cli/main.c,$(CLI_SOURCES)))
$(B)/tests/fuzz/fuzz_session $(B)/tests/fuzz/fuzz_staff: $(B)/tests/fake/world.o
# A whole gateway pulls in the real links and auth client too. The fakes are linked first, so they are used.
$(B)/tests/fuzz/fuzz_staff: private LIBS += -Wl,--allow-multiple-definition,--wrap=hg_generation_new,--wrap=kill
$(B)/tests/fuzz/fuzz_rules: private LIBS += -Wl,--wrap=hg_path_typed

$(FUZZERS:=.run): %.run: %
	$(call say,FUZZ,$<)
	$(Q)mkdir -p $<.corpus
	$(Q)if HYGATE_SEEDS=$<.corpus $< -max_total_time=$(SECONDS) -max_len=8192 -timeout=20 -artifact_prefix=$<. \
		$<.corpus >$<.log 2>&1; \
	then printf '%s  %s\n' "$$(grep DONE $<.log | tail -n 1)" $(notdir $<); \
	else tail -n 80 $<.log; exit 1; fi
