# `make interop` plays through the gateway to a server on Netty's QUIC codec. See docs/contribute/interop.md.
INTEROP := $(B)/tests/interop

.PHONY: interop interop-packages lint-java
interop: $(INTEROP)/test_netty $(INTEROP)/NettyServer.class $(B)/hygate
	$(Q)HYGATE=$(abspath $(B)/hygate) CLASSPATH='$(abspath $(INTEROP)):$(abspath $(INTEROP))/jars/*' \
	timeout 300 $<

interop-packages: | test-packages
	$(Q)packaging/deps install interop

$(INTEROP)/test_netty: $(call objects,$(call sources,tests/interop)) $(B)/tests/libsupport.a $(B)/libhygate.a
	$(call say,LINK,$@)
	$(Q)$(LINK) -o $@ $^ -lcmocka $(LIBS)

$(INTEROP)/jars.stamp: tests/interop/pom.xml | interop-packages
	$(call say,MVN,$<)
	$(Q)rm -rf $(@D)/jars && mvn -q -B -f $< dependency:copy-dependencies \
		-Dmachine=$$(uname -m | sed s/aarch64/aarch_64/) -DoutputDirectory=$(abspath $(@D))/jars && touch $@

$(INTEROP)/NettyServer.class: tests/interop/NettyServer.java $(INTEROP)/jars.stamp
	$(call say,JAVAC,$<)
	$(Q)javac --release 17 -Xlint:all -Werror -cp '$(@D)/jars/*' -d $(@D) $<

# Google's rules give only warnings, which leave the status at 0.
lint: lint-java
lint-java: | lint-packages
	$(Q)report=$$(checkstyle -c /google_checks.xml tests/interop/NettyServer.java) && \
	! echo "$$report" | grep WARN
