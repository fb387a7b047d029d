# The table of look-alikes comes from ICU at build time, so that the binary does not need ICU.
$(B)/filters/words/glyph.o: $(B)/gen/looks.inc

$(B)/gen/looks.inc: $(B)/gen/make_looks
	$(call say,GEN,$@)
	$(Q)$< >$@

$(B)/gen/make_looks: filters/words/gen/make_looks.c filters/words/looks.h
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D) && $(CC) $(HG_CPPFLAGS) $(WARNINGS) $(CFLAGS) $(LDFLAGS) -o $@ $< \
		$$(pkg-config --cflags --libs icu-i18n icu-uc)

# The compiler does not list the files that the assembler embeds.
$(B)/filters/words/builtin.o: $(wildcard filters/words/lists/*.txt)
