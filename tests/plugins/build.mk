# Shared objects that the tests load. Each lies in the build folder where its source lies here.
TEST_PLUGINS := $(patsubst %.c,$(B)/%.so,$(wildcard tests/plugins/*.c))
TEST_NEEDS += $(TEST_PLUGINS) $(EXAMPLE_PLUGINS)

$(TEST_PLUGINS): $(B)/%.so: %.c $(PLUGIN_HEADER)
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D) && $(LINK) $(HG_CPPFLAGS) $(WARNINGS) -shared -fPIC -o $@ $<
