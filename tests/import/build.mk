# `make test-import` runs `hygate schema import` on small jars. Each style*/ is a protocol in the style of
# that game build, with the layout file that it must give; common/ goes into every jar.
# It needs a JDK of version 22 or later: the one in $(JDK), or else one that it installs.
IMPORT := $(B)/tests/import
IMPORT_JAVA := $(sort $(wildcard tests/import/*/*.java))
OWN_JDK := $(abspath build/openjdk)
JDK ?= $(OWN_JDK)

.PHONY: test-import format-import lint-import
test-import: $(IMPORT)/test_import $(patsubst %,$(IMPORT)/style%.jar,51 100 242) $(B)/hygate
	$(Q)HYGATE=$(abspath $(B)/hygate) JARS=$(abspath $(IMPORT)) JDK=$(abspath $(JDK)) timeout 300 $<

# Debian's is too old, so this needs micromamba.
$(OWN_JDK)/bin/javac:
	$(Q)micromamba create -q -y -p $(OWN_JDK) -c conda-forge openjdk=25

$(IMPORT)/test_import: $(IMPORT)/test_import.o $(B)/tests/libsupport.a $(B)/libhygate.a
	$(call say,LINK,$@)
	$(Q)$(LINK) -o $@ $^ -lcmocka $(LIBS)

# One jar has the game's package name. None is compressed, so that the test can damage a class in place.
$(IMPORT)/style51.jar: RENAME := s/sample\.protocol/com.hypixel.hytale.protocol/
$(IMPORT)/%.jar: $(IMPORT_JAVA) | $(JDK)/bin/javac
	$(call say,JAR,$@)
	$(Q)rm -rf $(@D)/$* && mkdir -p $(@D)/$* && cp tests/import/common/*.java tests/import/$*/*.java $(@D)/$*
	$(Q)sed -i '$(RENAME)' $(@D)/$*/*.java
	$(Q)$(JDK)/bin/javac --release 22 -Xlint:all -Werror -d $(@D)/$*/classes $(@D)/$*/*.java
	$(Q)$(JDK)/bin/jar --create --no-compress --file $@ -C $(@D)/$*/classes .

# The importer has switch expressions, which clang-format cannot lay out.
JAVA_FORMATTER := build/google-java-format-1.22.0-all-deps.jar
JAVA_FORMAT := java -jar $(JAVA_FORMATTER)
$(JAVA_FORMATTER): | interop-packages
	$(Q)mvn -q -B dependency:copy -DoutputDirectory=$(@D) \
		-Dartifact=com.google.googlejavaformat:google-java-format:1.22.0:jar:all-deps

format: format-import
format-import: $(JAVA_FORMATTER) | lint-packages
	$(Q)clang-format -i $(IMPORT_JAVA)
	$(Q)$(JAVA_FORMAT) --replace $(IMPORTER_SOURCES)

lint: lint-import
lint-import: $(JAVA_FORMATTER) | lint-packages $(JDK)/bin/javac
	$(Q)clang-format --dry-run -Werror $(IMPORT_JAVA)
	$(Q)$(JAVA_FORMAT) --dry-run --set-exit-if-changed $(IMPORTER_SOURCES)
	$(Q)$(JDK)/bin/javac --release 17 -Xlint:all -Werror -d $(IMPORT)/importer $(IMPORTER_SOURCES)
	$(Q)report=$$(checkstyle -c /google_checks.xml -p tests/import/checkstyle.properties $(IMPORT_JAVA) \
		$(IMPORTER_SOURCES)) && \
	! echo "$$report" | grep WARN
