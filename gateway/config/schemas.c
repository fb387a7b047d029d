#include "gateway/config/schemas.h"

#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"

char *hg_schemas_folder(const struct hg_config *config)
{
	if (config->schema_dir)
		return hg_strdup(config->schema_dir);
	return config->state_dir ? hg_format("%s/schemas", config->state_dir) : NULL;
}

struct hg_catalog *hg_schemas_load(const struct hg_config *config, const struct hg_catalog *before,
				   struct hg_error *err)
{
	char *folder = hg_schemas_folder(config);
	bool is_read = config->schema_dir || (folder && !access(folder, F_OK));
	struct hg_catalog *catalog = hg_catalog_renew(before, is_read ? folder : NULL, err);

	free(folder);
	return catalog;
}

void hg_schemas_log(const struct hg_catalog *catalog, const struct hg_catalog *before)
{
	for (size_t i = 0; i < catalog->count; i++) {
		const struct hg_schema *schema = catalog->schemas[i];

		if (before ? !hg_catalog_offers(before, schema) : schema->source.len > 0)
			hg_log(HG_INFO, "loaded the schema of build %d (CRC %d): %s", schema->build,
			       schema->crc, schema->origin);
	}
	for (size_t i = 0; before && i < before->count; i++) {
		const struct hg_schema *schema = before->schemas[i];

		if (!hg_catalog_by_crc(catalog, schema->crc))
			hg_log(HG_INFO,
			       "new connections have no schema of build %d (CRC %d) any more: it was %s",
			       schema->build, schema->crc, schema->origin);
	}
}

static bool is_default(const char *folder)
{
	struct hg_config plain;

	hg_config_init(&plain);

	char *usual = hg_schemas_folder(&plain);
	bool same = usual && !strcmp(usual, folder);

	free(usual);
	hg_config_fini(&plain);
	return same;
}

static void add_shell_word(struct hg_buf *out, const char *word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+:@";
	const char *quote = word[strspn(word, plain)] ? "'" : "";

	hg_buf_printf(out, "%s", quote);
	for (; *word; word++)
		hg_buf_add(out, *word == '\'' ? hg_span_of("'\"'\"'") : hg_span(word, 1));
	hg_buf_printf(out, "%s", quote);
}

char *hg_schemas_import_command(const char *folder)
{
	struct hg_buf text = { 0 };

	hg_buf_printf(&text, "hygate schema import HytaleServer.jar");
	if (folder && !is_default(folder)) {
		char *here = folder[0] == '/' ? NULL : getcwd(NULL, 0);
		char *whole = here ? hg_format("%s/%s", here, folder) : hg_strdup(folder);

		hg_buf_printf(&text, " --schema-dir ");
		add_shell_word(&text, whole);
		free(whole);
		free(here);
	}

	char *command = hg_strdup(hg_buf_text(&text));

	hg_buf_fini(&text);
	return command;
}
