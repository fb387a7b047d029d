# Each cli/cmd_NAME.c defines hg_cmd_NAME; this list is how main finds them.
GENERATED += $(B)/gen/commands.inc
$(B)/gen/commands.inc: cli
	$(Q)mkdir -p $(@D) && echo '$(patsubst cli/cmd_%.c,COMMAND(%),$(sort $(wildcard cli/cmd_*.c)))' >$@
