#include "decoders/catalog.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>

#include "base/alloc.h"
#include "base/file.h"

enum { MAX_FILE_BYTES = 8 << 20, MAX_FILES = 256 };

#define BUNDLED_BUILDS(X) X(20) X(51) X(100) X(258)

#define EMBED(build)                                                                                         \
	__asm__(".pushsection .rodata\n"                                                                     \
		"hg_layout_" #build ": .incbin \"decoders/schemas/build-" #build ".json\"\n"                 \
		".byte 0\n"                                                                                  \
		".popsection");                                                                              \
	extern const char hg_layout_##build[] __attribute__((visibility("hidden")));
BUNDLED_BUILDS(EMBED)

#define LIST(build) hg_layout_##build,
static const char *const bundled[] = { BUNDLED_BUILDS(LIST) };

/* Keeps the builds rising, and puts it before those of its own build. */
static void insert(struct hg_catalog *catalog, struct hg_schema *schema)
{
	size_t at = catalog->count;

	HG_APPEND(catalog->schemas, catalog->count, schema);
	for (; at && catalog->schemas[at - 1]->build >= schema->build; at--)
		catalog->schemas[at] = catalog->schemas[at - 1];
	catalog->schemas[at] = schema;
}

static bool add_file(struct hg_catalog *catalog, const char *path, struct hg_error *err)
{
	struct hg_buf text = { 0 };
	struct hg_schema *schema = NULL;

	if (hg_file_read_text(path, MAX_FILE_BYTES, &text, err))
		schema = hg_schema_new(hg_buf_span(&text), path, err);
	if (schema)
		schema->source = hg_span(hg_arena_dup(&schema->arena, hg_buf_span(&text)), text.len);
	hg_buf_fini(&text);
	if (!schema)
		return false;

	const struct hg_schema *same_crc = hg_catalog_by_crc(catalog, schema->crc);
	const struct hg_schema *rival = same_crc ? same_crc : hg_catalog_by_build(catalog, schema->build);

	insert(catalog, schema);
	return !rival || hg_fail(err, "%s and %s have the same %s, %d; remove one of them", rival->origin,
				 path, same_crc ? "CRC" : "build", same_crc ? schema->crc : schema->build);
}

/* Leaves out hidden files, such as an editor's locks and the ._ files of macOS. */
static int is_layout_file(const struct dirent *entry)
{
	return !fnmatch("*.json", entry->d_name, FNM_CASEFOLD | FNM_PERIOD);
}

static bool add_folder(struct hg_catalog *catalog, const char *folder, struct hg_error *err)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, is_layout_file, alphasort);

	if (count < 0)
		return hg_fail(err, "cannot read the schema folder %s: %s", folder, strerror(errno));

	bool ok = count <= MAX_FILES || hg_fail(err, "%s holds more than %d schema files", folder, MAX_FILES);

	for (int i = 0; i < count; i++) {
		char *path = hg_format("%s/%s", folder, entries[i]->d_name);

		ok = ok && add_file(catalog, path, err);
		free(path);
		free(entries[i]);
	}
	free(entries);
	return ok;
}

static bool add_bundled(struct hg_catalog *catalog, struct hg_error *err)
{
	for (size_t i = 0; i < HG_COUNT(bundled); i++) {
		struct hg_schema *schema = hg_schema_new(hg_span_of(bundled[i]), "bundled", err);

		if (!schema)
			return false;
		if (hg_catalog_by_crc(catalog, schema->crc))
			hg_schema_free(schema);
		else
			insert(catalog, schema);
	}
	return true;
}

struct hg_catalog *hg_catalog_new(const char *folder, struct hg_error *err)
{
	struct hg_catalog *catalog = HG_NEW(struct hg_catalog);

	if ((!folder || add_folder(catalog, folder, err)) && add_bundled(catalog, err))
		return catalog;
	hg_catalog_free(catalog);
	return NULL;
}

void hg_catalog_free(struct hg_catalog *catalog)
{
	if (!catalog)
		return;
	for (size_t i = 0; i < catalog->count; i++)
		hg_schema_free(catalog->schemas[i]);
	free(catalog->schemas);
	free(catalog);
}

const struct hg_schema *hg_catalog_by_crc(const struct hg_catalog *catalog, int32_t crc)
{
	for (size_t i = 0; i < catalog->count; i++)
		if (catalog->schemas[i]->crc == crc)
			return catalog->schemas[i];
	return NULL;
}

const struct hg_schema *hg_catalog_by_build(const struct hg_catalog *catalog, int32_t build)
{
	for (size_t i = catalog->count; i--;)
		if (catalog->schemas[i]->build == build)
			return catalog->schemas[i];
	return NULL;
}

const struct hg_schema *hg_catalog_newest(const struct hg_catalog *catalog)
{
	return catalog->schemas[catalog->count - 1];
}
