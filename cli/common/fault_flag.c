#include "cli/common/fault_flag.h"

#include "sim/faults.h"

static void refuse_fault(const struct hg_args *args, const char *name)
{
	struct hg_buf kinds = { 0 };

	for (enum hg_fault fault = 0; fault < HG_FAULTS; fault++)
		hg_buf_printf(&kinds, "%s%s", fault ? ", " : "", hg_fault_name(fault));
	hg_bad_usage(args, "--fault: no kind is named \"%.80s\"; the kinds are %.*s", name,
		     HG_SPAN_ARG(hg_buf_span(&kinds)));
	hg_buf_fini(&kinds);
}

bool hg_args_faults(const struct hg_args *args, unsigned *faults)
{
	for (size_t i = 0; i < args->flag_count; i++) {
		const struct hg_given *given = &args->flags[i];
		if (strcmp(given->flag->name, "fault") != 0)
			continue;

		enum hg_fault fault = hg_fault_named(given->value);

		if (fault == HG_FAULTS) {
			refuse_fault(args, given->value);
			return false;
		}
		*faults |= 1U << fault;
	}
	return true;
}
