# Each gateway/NAME/service.c defines hg_NAME_service; this list is how the gateway finds them.
SERVICES := $(sort $(wildcard gateway/*/service.c))
GENERATED += $(B)/gen/services.inc
$(B)/gen/services.inc: $(SERVICES)
	$(Q)mkdir -p $(@D) && echo '$(patsubst gateway/%/service.c,SERVICE(%),$(SERVICES))' >$@
