# Each cli/cmd_NAME.c defines hg_cmd_NAME; this list is how main finds them.
GENERATED += $(B)/gen/commands.inc
$(B)/gen/commands.inc: cli
	$(Q)mkdir -p $(@D) && echo '$(patsubst cli/cmd_%.c,COMMAND(%),$(sort $(wildcard cli/cmd_*.c)))' >$@

# `schema import` carries its importer inside. By default that is one source file, so that the build needs no
# Java and the import needs a JDK. With JAVAC=javac it is compiled here, and a JRE will do.
IMPORTER_SOURCES := $(wildcard decoders/import/*.java)
IMPORTER := $(if $(JAVAC),importer.jar,Importer.java)
$(B)/cli/java.o $(B)/cli/java.tidy: HG_CPPFLAGS += -DHG_IMPORTER_FOLDER='"$(B)/gen"' -DHG_IMPORTER='"$(IMPORTER)"'
$(B)/cli/java.o: $(B)/gen/$(IMPORTER) $(B)/gen/$(IMPORTER).chosen

$(B)/gen/$(IMPORTER).chosen:
	$(Q)mkdir -p $(@D) && rm -f $(@D)/*.chosen && touch $@

# Java runs the first class of a source file.
$(B)/gen/Importer.java: $(filter %/Importer.java,$(IMPORTER_SOURCES)) $(IMPORTER_SOURCES)
	$(Q)mkdir -p $(@D) && { grep -h '^import ' $^ | sort -u; grep -hv '^import ' $^; } >$@

$(B)/gen/importer.jar: $(IMPORTER_SOURCES)
	$(call say,JAVAC,$@)
	$(Q)rm -rf $@.d && $(JAVAC) --release 17 -d $@.d $^ && $(JAVAC:javac=jar) -c -f $@ -e Importer -C $@.d .
