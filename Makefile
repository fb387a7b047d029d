# make            build/hygate              make test    unit and end-to-end tests
# make demo       see it work               make bench   the figures of docs/operate/performance.md
# make install    under PREFIX, in DESTDIR  make deb     a Debian package, in build/
# make format     rewrite with clang-format make lint    clang-format, clang-tidy and the other linters
#
# V=1 shows commands. WERROR=1 makes warnings errors. SANITIZE=address,undefined (or thread) builds
# with sanitizers, in a folder of its own under build/.
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-builtin-rules
ifeq ($(MAKELEVEL)$(filter -j%,$(MAKEFLAGS)),0)
MAKEFLAGS += -j$(shell nproc)
endif

comma := ,
B ?= build$(if $(SANITIZE),/$(subst $(comma),-,$(SANITIZE)))
Q := $(if $(V),,@)
say = $(if $(V),@:,@printf '  %-6s %s\n' $1 $2)

CFLAGS ?= $(if $(SANITIZE),-O1 -g,-O2 -g -D_FORTIFY_SOURCE=2 -fstack-protector-strong)
LDFLAGS ?= -Wl,-z,relro,-z,now
WARNINGS := -Wall -Wextra -Wshadow -Wcast-qual -Wmissing-prototypes -Wstrict-prototypes -Wformat=2 \
	-Wno-format-truncation -Wvla $(if $(WERROR),-Werror)
SANITIZERS := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
HG_CPPFLAGS = -std=c11 -D_GNU_SOURCE -I. -I$(B)/gen $(QUIC_CFLAGS) $(PKG_CFLAGS) $(CPPFLAGS)
COMPILE = $(CC) $(HG_CPPFLAGS) $(WARNINGS) $(SANITIZERS) -pthread $(CFLAGS) -MMD -MP
LINK = $(CC) $(SANITIZERS) -pthread $(CFLAGS) $(LDFLAGS)
LIBS = $(QUIC_LIBS) $(PKG_LIBS) -lm $(LDLIBS)

# Make builds this file first and then starts again, so packages are installed before anything needs them.
ifneq ($(filter-out clean uninstall,$(or $(MAKECMDGOALS),all)),)
include $(B)/libraries.mk
endif
# It is also made again if build/ngtcp2 has been removed.
.PHONY: ngtcp2-gone
$(B)/libraries.mk: packaging/deps.txt packaging/ngtcp2 $(if $(filter-out $(wildcard $(QUIC_LICENSE)),$(QUIC_LICENSE)),ngtcp2-gone)
	$(Q)packaging/deps install build $(if $(filter test,$(MAKECMDGOALS)),test)
	$(Q)mkdir -p $(@D) && { packaging/ngtcp2 build/ngtcp2 && \
	  echo PKG_CFLAGS := $$(packaging/deps cflags build) && \
	  echo PKG_LIBS := $$(packaging/deps libs build); } >$@.new && mv $@.new $@

FOLDERS := base net decoders game store captures filters records replay gateway tui sim
sources = $(sort $(wildcard $(foreach d,$1,$d/*.c $d/*/*.c $d/*/*/*.c)))
objects = $(patsubst %.c,$(B)/%.o,$1)
LIB_SOURCES := $(call sources,$(FOLDERS))
CLI_SOURCES := $(call sources,cli)
GENERATED :=

# A folder with build steps of its own keeps them in its build.mk.
include $(wildcard $(addsuffix /build.mk,$(FOLDERS) cli tests tests/* packaging))

.PHONY: all demo clean
all: $(B)/hygate

demo: $(B)/hygate
	$(Q)$(B)/hygate demo

clean:
	$(Q)rm -rf build

$(B)/hygate: $(call objects,$(CLI_SOURCES)) $(B)/libhygate.a
	$(call say,LINK,$@)
	$(Q)$(LINK) -o $@ $^ $(LIBS)

$(B)/libhygate.a: $(call objects,$(LIB_SOURCES))
	$(call say,AR,$@)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

# The compiler lists no library's headers as dependencies, so a change of libraries rebuilds everything.
$(B)/%.o: %.c $(B)/libraries.mk | $(GENERATED)
	$(call say,CC,$<)
	$(Q)mkdir -p $(@D) && $(COMPILE) -c -o $@ $<

# Only our own folders are searched, because the JDK in build/ has a directory named activate.d.
-include $(wildcard $(foreach d,$(addprefix $(B)/,$(FOLDERS) cli tests packaging docs),$d/*.d $d/*/*.d $d/*/*/*.d))
