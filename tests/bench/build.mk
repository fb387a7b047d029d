# Each tests/bench/bench_*.c is one program. `make bench T=relay` runs those whose name holds "relay".
BENCH_SOURCES := $(sort $(wildcard tests/bench/bench_*.c))
BENCHES := $(patsubst %.c,$(B)/%,$(BENCH_SOURCES))

$(BENCHES): %: %.o $(call objects,$(call sources,tests/bench/harness)) \
		$(B)/tests/libsupport.a $(B)/libhygate.a
	$(call say,LINK,$@)
	$(Q)$(LINK) -o $@ $^ -lcmocka $(LIBS)

# One after the other, and only once all are built, so that nothing else runs beside a measurement.
.PHONY: bench
bench: $(BENCHES) $(B)/hygate
	$(Q)packaging/deps install bench
	$(Q)for bench in $(foreach b,$(BENCHES),$(if $(findstring $(or $(T),bench_),$(notdir $b)),$b)); do \
		HYGATE=$(abspath $(B)/hygate) $$bench || exit; echo; done
