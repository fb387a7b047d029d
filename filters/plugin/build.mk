# A plugin finds its calls in the program that loads it. So each function of the public header is linked in,
# though nothing here may call it, and those alone are exported.
PLUGIN_HEADER := filters/plugin/hygate_plugin.h
PLUGIN_CALLS := $(shell grep '^HYGATE_API' $(PLUGIN_HEADER) | grep -oP 'hygate_\w+(?=\x28)')
LIBS += $(foreach f,$(PLUGIN_CALLS),-Wl,--require-defined=$f,--export-dynamic-symbol=$f)

# The examples see the public header and nothing else of hygate.
EXAMPLE_SOURCES := $(wildcard docs/examples/*.c)
EXAMPLE_PLUGINS := $(patsubst %.c,$(B)/%.so,$(EXAMPLE_SOURCES))
all: $(EXAMPLE_PLUGINS)
lint: $(EXAMPLE_PLUGINS:.so=.tidy)
lint format: C_FILES += $(EXAMPLE_SOURCES)

$(B)/include/hygate_plugin.h: $(PLUGIN_HEADER)
	$(Q)mkdir -p $(@D) && cp $< $@

$(EXAMPLE_PLUGINS): $(B)/%.so: %.c $(B)/include/hygate_plugin.h
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D) && $(LINK) -std=c99 -pedantic $(WARNINGS) -I$(B)/include -shared -fPIC -o $@ $<

$(EXAMPLE_PLUGINS:.so=.tidy): $(B)/%.tidy: %.c $(B)/include/hygate_plugin.h .clang-tidy | lint-packages
	$(call say,TIDY,$<)
	$(Q)mkdir -p $(@D) && clang-tidy --quiet $< -- -std=c99 -I$(B)/include >$@ 2>&1 || { cat $@; exit 1; }
