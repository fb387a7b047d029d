LUA_FILES := $(sort $(wildcard filters/lua/*.lua captures/dissector/*.lua docs/examples/*.lua tests/*/*.lua))
LUALS_HOME := $(abspath build/lua-language-server)
LUALS := $(LUALS_HOME)/bin/lua-language-server

.PHONY: lint-lua
lint: lint-lua
lint-lua: $(LUALS) | lint-packages
	$(Q)luacheck --quiet $(LUA_FILES)
	$(Q)$(LUALS) --check=. --checklevel=Warning --logpath=$(LUALS_HOME)/log

# Debian does not have it, so `make lint` needs micromamba.
$(LUALS):
	$(Q)micromamba create -q -y -p $(LUALS_HOME) -c conda-forge lua-language-server=3.17
