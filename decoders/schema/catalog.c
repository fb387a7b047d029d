#include "decoders/schema/catalog.h"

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
#define NUMBER(build) build,
static const int32_t bundled_builds[] = { BUNDLED_BUILDS(NUMBER) };

/* Keeps the builds rising, and puts it before those of its own build. */
static void insert(struct hg_catalog *catalog, struct hg_schema *schema)
{
	size_t at = catalog->count;

	HG_APPEND(catalog->schemas, catalog->count, schema);
	for (; at && catalog->schemas[at - 1]->build >= schema->build; at--)
		catalog->schemas[at] = catalog->schemas[at - 1];
	catalog->schemas[at] = schema;
}

static bool is_among(const struct hg_schema *schema, struct hg_schema *const *schemas, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (schemas[i] == schema)
			return true;
	return false;
}

static struct hg_schema *same_file(const struct hg_catalog *before, const char *path, struct hg_span text)
{
	for (size_t i = 0; before && i < hg_catalog_total(before); i++)
		if (!strcmp(before->schemas[i]->origin, path) &&
		    hg_span_equal(before->schemas[i]->source, text))
			return before->schemas[i];
	return NULL;
}

static struct hg_schema *read_file(const struct hg_catalog *before, const char *path, struct hg_error *err)
{
	struct hg_buf text = { 0 };
	struct hg_schema *schema = NULL;

	if (hg_file_read_text(path, MAX_FILE_BYTES, &text, err)) {
		schema = same_file(before, path, hg_buf_span(&text));
		if (!schema)
			schema = hg_schema_new_carried(hg_buf_span(&text), path, err);
	}
	hg_buf_fini(&text);
	return schema;
}

struct hg_schema *hg_schema_read(const char *path, struct hg_error *err)
{
	return read_file(NULL, path, err);
}

static bool add_file(struct hg_catalog *catalog, const struct hg_catalog *before, const char *path,
		     struct hg_error *err)
{
	struct hg_schema *schema = read_file(before, path, err);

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

static bool add_folder(struct hg_catalog *catalog, const struct hg_catalog *before, const char *folder,
		       struct hg_error *err)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, is_layout_file, alphasort);

	if (count < 0)
		return hg_fail(err, "cannot read the schema folder %s: %s", folder, strerror(errno));

	bool ok = count <= MAX_FILES || hg_fail(err, "%s holds more than %d schema files", folder, MAX_FILES);

	for (int i = 0; i < count; i++) {
		char *path = hg_format("%s/%s", folder, entries[i]->d_name);

		ok = ok && add_file(catalog, before, path, err);
		free(path);
		free(entries[i]);
	}
	free(entries);
	return ok;
}

static struct hg_schema *same_bundled(const struct hg_catalog *before, int32_t build)
{
	for (size_t i = 0; before && i < hg_catalog_total(before); i++)
		if (!before->schemas[i]->source.len && before->schemas[i]->build == build)
			return before->schemas[i];
	return NULL;
}

static bool add_bundled(struct hg_catalog *catalog, const struct hg_catalog *before, struct hg_error *err)
{
	for (size_t i = 0; i < HG_COUNT(bundled); i++) {
		struct hg_schema *known = same_bundled(before, bundled_builds[i]);
		struct hg_schema *schema =
			known ? known : hg_schema_new(hg_span_of(bundled[i]), "bundled", err);

		if (!schema)
			return false;
		if (!hg_catalog_by_crc(catalog, schema->crc))
			insert(catalog, schema);
		else if (!known)
			hg_schema_free(schema);
	}
	return true;
}

static bool retire_the_rest(struct hg_catalog *catalog, const struct hg_catalog *before, struct hg_error *err)
{
	size_t total = catalog->count;

	for (size_t i = 0; before && i < hg_catalog_total(before); i++)
		if (!hg_catalog_offers(catalog, before->schemas[i]))
			HG_APPEND(catalog->schemas, total, before->schemas[i]);
	catalog->retired = total - catalog->count;
	return catalog->retired <= HG_MAX_RETIRED ||
	       hg_fail(err,
		       "more than %d schemas were replaced or removed since the start; restart to load these",
		       HG_MAX_RETIRED);
}

struct hg_catalog *hg_catalog_renew(const struct hg_catalog *before, const char *folder, struct hg_error *err)
{
	struct hg_catalog *catalog = HG_NEW(struct hg_catalog);

	if ((!folder || add_folder(catalog, before, folder, err)) && add_bundled(catalog, before, err) &&
	    retire_the_rest(catalog, before, err))
		return catalog;
	hg_catalog_free_beside(catalog, before);
	return NULL;
}

struct hg_catalog *hg_catalog_new(const char *folder, struct hg_error *err)
{
	return hg_catalog_renew(NULL, folder, err);
}

void hg_catalog_free_beside(struct hg_catalog *catalog, const struct hg_catalog *other)
{
	if (!catalog)
		return;
	for (size_t i = 0; i < hg_catalog_total(catalog); i++)
		if (!other || !is_among(catalog->schemas[i], other->schemas, hg_catalog_total(other)))
			hg_schema_free(catalog->schemas[i]);
	free(catalog->schemas);
	free(catalog);
}

void hg_catalog_free(struct hg_catalog *catalog)
{
	hg_catalog_free_beside(catalog, NULL);
}

bool hg_catalog_offers(const struct hg_catalog *catalog, const struct hg_schema *schema)
{
	return is_among(schema, catalog->schemas, catalog->count);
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
