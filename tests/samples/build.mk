# `make samples` plays the scenes of make_samples.c, and rewrites their captures. T=faults picks by name.
.PHONY: samples
samples: $(B)/tests/samples/make_samples
	$(Q)$< captures/samples "$(T)"

$(B)/tests/samples/make_samples: $(call objects,$(call sources,tests/samples)) $(B)/tests/libsupport.a $(B)/libhygate.a
	$(call say,LINK,$@)
	$(Q)$(LINK) -o $@ $^ $(LIBS)
