#include "gateway/config/generation.h"

#include "base/alloc.h"
#include "gateway/config/player_source.h"
#include "gateway/config/schema_support.h"
#include "gateway/config/schemas.h"

static struct hg_rules *load_rules(const struct hg_generation *generation, const char *text,
				   struct hg_problems *problems)
{
	const struct hg_config_list *paths = &generation->config.rules;

	if (text)
		return hg_rules_parse(hg_span_of(text), "rules", generation->catalog, problems);
	return hg_rules_load(paths->items, paths->count, generation->catalog, problems);
}

static char *remedy_for(const struct hg_config *config)
{
	char *folder = hg_schemas_folder(config), *command = hg_schemas_import_command(folder);
	char *remedy = hg_format("run `%s` and reload (`hygate ctl reload`, or SIGHUP)", command);

	free(command);
	free(folder);
	return remedy;
}

static bool offers_the_same(const struct hg_catalog *one, const struct hg_catalog *other)
{
	return one->count == other->count &&
	       !memcmp(one->schemas, other->schemas, one->count * sizeof *one->schemas);
}

struct hg_generation *hg_generation_new(const struct hg_config *config, const char *rules_text,
					const struct hg_generation *before, struct hg_problems *problems)
{
	struct hg_generation *generation = HG_NEW(struct hg_generation);
	struct hg_error err;

	generation->holders = 1;
	generation->owns_schemas = !before;
	hg_config_copy(&generation->config, config);
	config = &generation->config;
	hg_config_check(config, problems);
	hg_backend_set_init(&generation->backends, config, problems);
	hg_player_source_check(&generation->backends, config, problems);
	generation->remedy = remedy_for(config);
	generation->catalog = hg_schemas_load(config, before ? before->catalog : NULL, &err);
	if (generation->catalog)
		generation->rules = load_rules(generation, rules_text, problems);
	else
		hg_problem(problems, "%s", err.text);
	if (!problems->count)
		return generation;
	/* The old rules are not bound to a new schema, whose players would go unfiltered. */
	if (before && generation->catalog && !offers_the_same(generation->catalog, before->catalog))
		hg_problem(problems, "the changes in the schema folder wait until the rest loads");
	hg_generation_discard(generation, before);
	return NULL;
}

void hg_generation_succeed(struct hg_generation *before, struct hg_generation *next)
{
	before->owns_schemas = false;
	next->owns_schemas = true;
}

void hg_generation_discard(struct hg_generation *unused, const struct hg_generation *before)
{
	if (before && unused->catalog) {
		hg_rules_free(unused->rules);
		hg_catalog_free_beside(unused->catalog, before->catalog);
		unused->rules = NULL;
		unused->catalog = NULL;
	}
	hg_generation_release(unused);
}

struct hg_generation *hg_generation_hold(struct hg_generation *generation)
{
	generation->holders++;
	return generation;
}

void hg_generation_release(struct hg_generation *generation)
{
	if (!generation || --generation->holders)
		return;
	hg_rules_free(generation->rules);
	if (generation->owns_schemas)
		hg_catalog_free(generation->catalog);
	else if (generation->catalog) /* beside itself, it keeps every schema */
		hg_catalog_free_beside(generation->catalog, generation->catalog);
	hg_config_fini(&generation->config);
	free(generation->remedy);
	free(generation);
}

void hg_generation_log_warnings(const struct hg_generation *generation)
{
	for (size_t i = 0; i < generation->catalog->count; i++)
		hg_schema_support_log(generation->catalog->schemas[i], generation->rules);
	hg_rules_log_warnings(generation->rules);
}
