#include "cli/schema/import.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/common/schemas.h"
#include "cli/schema/java.h"
#include "decoders/import/draft.h"
#include "gateway/config/schema_support.h"

static bool is_readable_file(const char *path, struct hg_error *err)
{
	struct stat status;

	if (stat(path, &status) || access(path, R_OK))
		return hg_fail(err, "cannot read %s: %s", path, strerror(errno));
	return S_ISREG(status.st_mode) ||
	       hg_fail(err, "%s: not a jar; give the server's HytaleServer.jar", path);
}

/* The folder is checked first, so that Java does not run for nothing. A missing folder is made later. */
static bool is_open_to_us(const char *folder, struct hg_error *err)
{
	return !access(folder, W_OK) || errno != EACCES ||
	       hg_fail(err, "you may not write in %s; use sudo, or give another --schema-dir", folder);
}

/* Two files with one build or one CRC would stop the gateway, so such a file is the one to replace,
 * whatever its name. The caller frees the path. */
static char *choose_path(const char *folder, const struct hg_schema *schema)
{
	struct hg_error err;
	struct hg_catalog *catalog = hg_catalog_new(folder, &err);
	char *path = NULL;

	for (size_t i = 0; catalog && !path && i < catalog->count; i++) {
		const struct hg_schema *old = catalog->schemas[i];

		if (old->source.len && (old->crc == schema->crc || old->build == schema->build))
			path = hg_format("%s", old->origin);
	}
	hg_catalog_free(catalog);
	return path ? path : hg_format("%s/build-%d.json", folder, schema->build);
}

/* A folder or file that root made must stay open to the gateway's user, who owns what is above it. Root does
 * not become that user, as it does for `login`, because only root may be able to reach the jar or the folder.
 */
static void hand_over(const char *path)
{
	char *above = hg_path_beside(path, ".");
	struct stat status;

	if (!geteuid() && !stat(above, &status) && lchown(path, status.st_uid, status.st_gid))
		hg_log(HG_WARNING, "cannot give %s to the owner of its folder: %s", path, strerror(errno));
	free(above);
}

static bool make_folder(const char *folder, struct hg_error *err)
{
	char *prefix = hg_format("%s/", folder);

	for (char *slash = strchr(prefix + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = 0;
		if (!mkdir(prefix, 0700))
			hand_over(prefix);
		*slash = '/';
	}
	free(prefix);
	return hg_folder_make(folder, err);
}

static bool save(const struct hg_draft *draft, const char *folder, const char *path, bool force,
		 struct hg_error *err)
{
	struct stat status;

	if (!force && !lstat(path, &status))
		return hg_fail(err, "%s is there already, for build %d; --force replaces it", path,
			       draft->schema->build);
	if (!make_folder(folder, err) || !hg_file_write(path, hg_buf_span(&draft->text), 0644, err))
		return false;
	hand_over(path);
	return true;
}

static void summarise(const struct hg_draft *draft, json_t *report, const char *path)
{
	const struct hg_schema *schema = draft->schema;
	struct hg_buf shown = { 0 };
	json_t *note;
	size_t i;

	json_array_foreach(json_object_get(report, "notes"), i, note)
		if (json_is_string(note))
			hg_log(HG_WARNING, "%s", json_string_value(note));
	hg_schema_support_log(schema, NULL);
	hg_text_escape(&shown, hg_span_of(path));
	printf("Build %d (game %s, CRC %d): %zu of %zu packets are confirmed, by %zu values that hygate\n"
	       "reads and writes as the game does.\n"
	       "Wrote %s\n"
	       "A running gateway takes it with `hygate ctl reload`.\n",
	       schema->build, schema->game, schema->crc, schema->packet_count - draft->opaque,
	       schema->packet_count, draft->confirmed, hg_buf_text(&shown));
	hg_buf_fini(&shown);
}

static bool import(const struct hg_args *args, const char *folder, struct hg_error *err)
{
	const char *jar = args->words[1];
	json_t *report =
		is_readable_file(jar, err) ? hg_java_import(hg_args_get(args, "java"), jar, err) : NULL;
	struct hg_draft draft = { 0 };
	bool ok = report && hg_draft_prove(&draft, report, jar, err);
	char *path = ok ? choose_path(folder, draft.schema) : NULL;

	ok = ok && save(&draft, folder, path, hg_args_get(args, "force"), err);
	if (ok)
		summarise(&draft, report, path);
	free(path);
	hg_draft_fini(&draft);
	json_decref(report);
	return ok;
}

int hg_schema_import(const struct hg_args *args)
{
	struct hg_error err;
	char *folder = hg_schema_folder(args, &err);
	bool ok = folder && is_open_to_us(folder, &err) && import(args, folder, &err);

	free(folder);
	return ok ? HG_EXIT_OK : hg_failure(&err);
}
