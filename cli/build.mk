# Each cli/cmd_NAME.c defines hg_cmd_NAME; this list is how main finds them.
GENERATED += $(B)/gen/commands.inc
$(B)/gen/commands.inc: cli
	$(Q)mkdir -p $(@D) && echo '$(patsubst cli/cmd_%.c,COMMAND(%),$(sort $(wildcard cli/cmd_*.c)))' >$@

# `schema import` carries its importer inside. By default that is one source file, so that the build needs no
# Java and the import needs a JDK. With JAVAC=javac it is compiled here, and a JRE will do.
IMPORTER_SOURCES := $(wildcard decoders/import/*.java)
IMPORTER := $(if $(JAVAC),importer.jar,Importer.java)
$(B)/cli/schema/java.o $(B)/cli/schema/java.tidy: HG_CPPFLAGS += -DHG_IMPORTER_FOLDER='"$(B)/gen"' -DHG_IMPORTER='"$(IMPORTER)"'
$(B)/cli/schema/java.o: $(B)/gen/$(IMPORTER) $(B)/gen/importer.chosen

# Rewritten only when the choice changes. A missing file would not do: make skips a missing secondary one.
ifneq ($(file <$(B)/gen/importer.chosen),$(IMPORTER))
.PHONY: $(B)/gen/importer.chosen
endif
$(B)/gen/importer.chosen:
	$(Q)mkdir -p $(@D) && echo $(IMPORTER) >$@

# Java runs the first class of a source file.
$(B)/gen/Importer.java: $(filter %/Importer.java,$(IMPORTER_SOURCES)) $(IMPORTER_SOURCES)
	$(Q)mkdir -p $(@D) && { grep -h '^import ' $^ | sort -u; grep -hv '^import ' $^; } >$@

$(B)/gen/importer.jar: $(IMPORTER_SOURCES)
	$(call say,JAVAC,$@)
	$(Q)rm -rf $@.classes && $(JAVAC) --release 17 -d $@.classes $^ && $(JAVAC:javac=jar) -c -f $@ -e Importer -C $@.classes .

$(B)/cli/cmd_init.o: docs/examples/family.rules
