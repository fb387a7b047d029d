#include "cli/schema/diff.h"

#include <stdio.h>

#include "base/text.h"
#include "decoders/schema/diff.h"

#define BUNDLED "bundled:"

/* A schema, and whatever was loaded for it. */
struct side {
	const struct hg_schema *schema;
	struct hg_schema *file;
	struct hg_catalog *bundled;
};

static bool find(struct side *side, const struct hg_catalog *catalog, const char *word, struct hg_error *err)
{
	bool bundled = !strncmp(word, BUNDLED, strlen(BUNDLED));
	int64_t build;

	if (!hg_text_to_int(word + (bundled ? strlen(BUNDLED) : 0), 0, INT32_MAX, &build)) {
		side->schema = side->file = hg_schema_read(word, err);
		return side->schema;
	}
	if (bundled)
		catalog = side->bundled = hg_catalog_new(NULL, err);
	if (!catalog)
		return false;
	side->schema = hg_catalog_by_build(catalog, build);
	if (side->schema)
		return true;

	struct hg_buf known = { 0 };

	hg_list_builds(&known, catalog);
	hg_error_set(err, "no %sschema for build %d; choose one of %s, or give a layout file's path",
		     bundled ? "bundled " : "", (int)build, hg_buf_text(&known));
	hg_buf_fini(&known);
	return false;
}

int hg_schema_diff_job(const struct hg_args *args, const struct hg_catalog *catalog,
		       const struct hg_schema *chosen)
{
	if (chosen)
		return hg_bad_usage(args, "diff takes its builds as A and B, not from --build");

	struct side sides[2] = { 0 };
	struct hg_buf report = { 0 };
	struct hg_error err;
	bool found = find(&sides[0], catalog, args->words[1], &err) &&
		     find(&sides[1], catalog, args->words[2], &err);

	if (found) {
		hg_schema_diff(&report, sides[0].schema, sides[1].schema);
		fputs(hg_buf_text(&report), stdout);
	}
	hg_buf_fini(&report);
	for (size_t i = 0; i < HG_COUNT(sides); i++) {
		hg_schema_free(sides[i].file);
		hg_catalog_free(sides[i].bundled);
	}
	return found ? HG_EXIT_OK : hg_failure(&err);
}
