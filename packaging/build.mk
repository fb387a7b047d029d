# make install, make uninstall and make deb: docs/start/install.md.
PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/.*HG_VERSION "\(.*\)"/\1/p' base/version.h)
COMPLETIONS := $(addprefix $(B)/completions/hygate.,bash zsh fish)
INSTALLER = B='$(B)' VERSION='$(VERSION)' PREFIX='$(PREFIX)' DESTDIR='$(DESTDIR)' QUIC_LICENSE='$(QUIC_LICENSE)' \
	packaging/install

.PHONY: install uninstall deb
all: $(COMPLETIONS)
TEST_NEEDS += $(COMPLETIONS)
SHELL_FILES += packaging/install packaging/ngtcp2 $(addprefix packaging/debian/,build postinst prerm postrm)
lint format: C_FILES += packaging/completions/generate.c
lint: $(B)/packaging/completions/generate.tidy

$(B)/completions/generate: $(call objects,packaging/completions/generate.c $(filter-out cli/main.c,$(CLI_SOURCES))) \
		$(B)/libhygate.a
	$(call say,LINK,$@)
	$(Q)mkdir -p $(@D) && $(LINK) -o $@ $^ $(LIBS)

$(COMPLETIONS): $(B)/completions/hygate.%: $(B)/completions/generate
	$(Q)$< $* >$@

install: $(B)/hygate $(COMPLETIONS)
	$(Q)$(INSTALLER) install

uninstall:
	$(Q)$(INSTALLER) uninstall

deb:
	$(Q)packaging/deps install deb
	$(Q)rm -rf $(B)/deb
	$(Q)$(MAKE) --no-print-directory install JAVAC=$(or $(JAVAC),javac) PREFIX=/usr DESTDIR=$(B)/deb/debian/hygate
	$(Q)packaging/debian/build $(B)/deb $(VERSION)
