/* Opens the audit log where the configuration puts it. */
#include "gateway/service.h"

#include "base/alloc.h"
#include "gateway/services/audit/audit.h"

static bool is_wanted(const struct hg_config *config)
{
	return config->audit_file || config->state_dir;
}

static void *open_audit(struct hg_gateway *gateway, struct hg_error *err)
{
	const struct hg_config *config = gateway->startup;
	char *path = config->audit_file ? hg_strdup(config->audit_file)
					: hg_format("%s/audit.log", config->state_dir);
	struct hg_audit *audit =
		hg_audit_open(path, (size_t)config->audit_megabytes << 20, config->audit_files, err);

	free(path);
	if (!audit)
		hg_error_prefix(err, "audit.file");
	return audit;
}

static void close_audit(void *audit)
{
	hg_audit_close(audit);
}

const struct hg_service hg_audit_service = { .is_wanted = is_wanted,
					     .open = open_audit,
					     .close = close_audit };
