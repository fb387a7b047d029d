# `make soak` plays for MINUTES through the real binary. docs/contribute/benchmarks.md has the method.
MINUTES ?= 30

$(B)/tests/soak/soak: $(call objects,$(call sources,tests/soak)) $(B)/tests/libsupport.a $(B)/libhygate.a
	$(call say,LINK,$@)
	$(Q)$(LINK) -o $@ $^ -lcmocka $(LIBS)

.PHONY: soak
soak: $(B)/tests/soak/soak $(B)/hygate
	$(Q)HYGATE=$(abspath $(B)/hygate) $< $(MINUTES)
