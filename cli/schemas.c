#include "cli/schemas.h"

#include "base/buf.h"

static int no_such_build(const struct hg_catalog *catalog, int build)
{
	struct hg_buf known = { 0 };
	struct hg_error err;

	for (size_t i = 0; i < catalog->count; i++)
		hg_buf_printf(&known, "%s%d", i ? ", " : "", catalog->schemas[i]->build);
	hg_error_set(&err,
		     "no schema for build %d; choose one of %s, or add its layout file with --schema-dir",
		     build, hg_buf_text(&known));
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

	struct hg_catalog *catalog = hg_catalog_new(hg_args_get(args, "schema-dir"), &err);

	if (!catalog)
		return hg_failure(&err);

	const struct hg_schema *schema = hg_catalog_by_build(catalog, build);
	int status = schema || build < 0 ? job(args, catalog, schema) : no_such_build(catalog, build);

	hg_catalog_free(catalog);
	return status;
}
