LUA_FILES := $(sort $(wildcard filters/lua/*.lua docs/examples/*.lua tests/*/*.lua))
LUALS := build/lua-language-server/bin/lua-language-server

.PHONY: lint-lua lint-lua-types
lint: lint-lua
lint-lua: | lint-packages
	$(Q)luacheck --quiet $(LUA_FILES)

# Not a part of `make lint`, since Debian has no lua-language-server: it takes micromamba to install.
lint-lua-types: $(LUALS)
	$(Q)$(LUALS) --check=. --checklevel=Warning --logpath=$(abspath build/lua-language-server/log)

$(LUALS):
	$(Q)micromamba create -q -y -p $(abspath build/lua-language-server) -c conda-forge lua-language-server=3.17

# Until the plugin host is there.
LIB_SOURCES := $(filter-out $(if $(wildcard filters/plugin/internal.h),,filters/lua/shape.c),$(LIB_SOURCES))
