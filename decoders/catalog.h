/* The schemas that a process knows: the bundled ones, and those of a folder. Read-only once made. */
#pragma once

#include "decoders/schema.h"

struct hg_catalog {
	struct hg_schema **schemas; /* by rising build; never empty */
	size_t count;
};

/* folder may be NULL. Each *.json in it is a schema; one with a bundled CRC replaces the bundled one. */
struct hg_catalog *hg_catalog_new(const char *folder, struct hg_error *err);
void hg_catalog_free(struct hg_catalog *catalog);

/* NULL where there is none. Where a file and a bundled schema share a build, it means the file. */
const struct hg_schema *hg_catalog_by_crc(const struct hg_catalog *catalog, int32_t crc);
const struct hg_schema *hg_catalog_by_build(const struct hg_catalog *catalog, int32_t build);
const struct hg_schema *hg_catalog_newest(const struct hg_catalog *catalog);
