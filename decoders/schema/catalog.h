/* The schemas that a process knows: the bundled ones, and those of a folder. Read-only once made. */
#pragma once

#include "decoders/schema/schema.h"

enum { HG_MAX_RETIRED = 64 };

struct hg_catalog {
	struct hg_schema **schemas; /* by rising build; never empty */
	size_t count;
	/* So many more follow in `schemas`: those that a renewal replaced or removed. No search finds them.
	 * They are kept to the end, since connections and tables that are keyed by a schema may have them. */
	size_t retired;
};

/* One layout file, outside any catalog. NULL on failure; otherwise for hg_schema_free(). */
struct hg_schema *hg_schema_read(const char *path, struct hg_error *err);

/* folder may be NULL. Each *.json in it is a schema; one with a bundled CRC replaces the bundled one. */
struct hg_catalog *hg_catalog_new(const char *folder, struct hg_error *err);
/* The same, but it shares every schema of `before`, which may be NULL: unchanged ones are not compiled again,
 * and the others are retired. Fails if that would retire more than HG_MAX_RETIRED. */
struct hg_catalog *hg_catalog_renew(const struct hg_catalog *before, const char *folder,
				    struct hg_error *err);
void hg_catalog_free(struct hg_catalog *catalog);
/* Frees one of two catalogs that share schemas, and leaves those to the other. */
void hg_catalog_free_beside(struct hg_catalog *catalog, const struct hg_catalog *other);

/* Whether it has this very schema, and has not retired it. */
bool hg_catalog_offers(const struct hg_catalog *catalog, const struct hg_schema *schema);

/* NULL where there is none. Where a file and a bundled schema share a build, it means the file. */
const struct hg_schema *hg_catalog_by_crc(const struct hg_catalog *catalog, int32_t crc);
const struct hg_schema *hg_catalog_by_build(const struct hg_catalog *catalog, int32_t build);
const struct hg_schema *hg_catalog_newest(const struct hg_catalog *catalog);

/* The retired ones included. */
static inline size_t hg_catalog_total(const struct hg_catalog *catalog)
{
	return catalog->count + catalog->retired;
}
