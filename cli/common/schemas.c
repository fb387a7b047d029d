#include "cli/common/schemas.h"

#include "base/alloc.h"
#include "base/buf.h"
#include "cli/common/installed.h"
#include "gateway/config/schemas.h"

/* Only the flags that say where schemas are: a command's others may share a name with the gateway's. */
static bool configure(const struct hg_args *args, struct hg_config *config, struct hg_error *err)
{
	const char *state_dir = hg_args_get(args, "state-dir"), *schema_dir = hg_args_get(args, "schema-dir");
	struct hg_problems problems = { 0 };

	hg_config_init(config);
	hg_read_chosen_config(args, HG_NEED_SCHEMAS, config, &problems);

	bool ok = !problems.count || hg_fail(err, "%s", problems.lines[0]);

	hg_problems_fini(&problems);
	return ok && (!state_dir || hg_config_set(config, "gateway.state_dir", state_dir, err)) &&
	       (!schema_dir || hg_config_set(config, "gateway.schema_dir", schema_dir, err));
}

char *hg_schema_folder(const struct hg_args *args, struct hg_error *err)
{
	struct hg_config config;
	char *folder = NULL;

	if (configure(args, &config, err)) {
		folder = hg_schemas_folder(&config);
		if (!folder)
			hg_error_set(err, "there is no state folder to keep schemas in; give --schema-dir");
	}
	hg_config_fini(&config);
	return folder;
}

static struct hg_catalog *load_catalog(const struct hg_args *args, struct hg_error *err)
{
	struct hg_config config;
	struct hg_catalog *catalog =
		configure(args, &config, err) ? hg_schemas_load(&config, NULL, err) : NULL;

	hg_config_fini(&config);
	return catalog;
}

char *hg_import_command(const struct hg_args *args)
{
	struct hg_error err;
	char *folder = hg_schema_folder(args, &err), *command = hg_schemas_import_command(folder);

	free(folder);
	return command;
}

void hg_list_builds(struct hg_buf *out, const struct hg_catalog *catalog)
{
	for (size_t i = 0; i < catalog->count; i++)
		hg_buf_printf(out, "%s%d", i ? ", " : "", catalog->schemas[i]->build);
}

static int no_such_build(const struct hg_args *args, const struct hg_catalog *catalog, int build)
{
	char *command = hg_import_command(args);
	struct hg_buf known = { 0 };
	struct hg_error err;

	hg_list_builds(&known, catalog);
	hg_error_set(&err,
		     "no schema for build %d; choose one of %s, run `%s`, or add its layout file with "
		     "--schema-dir",
		     build, hg_buf_text(&known), command);
	free(command);
	hg_buf_fini(&known);
	return hg_failure(&err);
}

int hg_with_schemas(const struct hg_args *args,
		    int (*job)(const struct hg_args *args, const struct hg_catalog *catalog,
			       const struct hg_schema *schema))
{
	int64_t build = -1;
	struct hg_error err;

	if (!hg_args_int(args, "build", 0, INT32_MAX, &build))
		return HG_EXIT_USAGE;

	struct hg_catalog *catalog = load_catalog(args, &err);

	if (!catalog)
		return hg_failure(&err);

	const struct hg_schema *schema = hg_catalog_by_build(catalog, build);
	int status = schema || build < 0 ? job(args, catalog, schema) : no_such_build(args, catalog, build);

	hg_catalog_free(catalog);
	return status;
}
