#include <stdio.h>

#include "base/alloc.h"
#include "gateway/services/audit/journal.h"

/* Well over the longest entry. A longer line comes in pieces, which do not parse. */
enum { LINE_BYTES = 256 << 10 };

static bool is_about(const json_t *entry, const char *player)
{
	static const char *const keys[] = { "player", "uuid", "target" };

	for (size_t i = 0; i < HG_COUNT(keys); i++) {
		const char *value = json_string_value(json_object_get(entry, keys[i]));

		if (value && !strcasecmp(value, player))
			return true;
	}
	return false;
}

/* `spelling` is the player as the file has it, which spares most lines the parser. */
static json_t *latest_in(FILE *file, const char *player, const char *spelling, size_t max_entries)
{
	char *line = hg_alloc(LINE_BYTES, 1);
	json_t *latest = json_array();

	while (fgets(line, LINE_BYTES, file)) {
		json_t *entry = strcasestr(line, spelling) ? json_loads(line, 0, NULL) : NULL;

		if (is_about(entry, player))
			json_array_append(latest, entry);
		if (json_array_size(latest) > max_entries)
			json_array_remove(latest, 0);
		json_decref(entry);
	}
	free(line);
	return latest;
}

void hg_audit_search(const char *path, const char *player, size_t max_entries, json_t *found)
{
	FILE *file = fopen(path, "re");

	if (!file)
		return;

	json_t *name = json_string(player);
	char *spelling = json_dumps(name, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);

	if (spelling) {
		json_t *older = latest_in(file, player, spelling, max_entries - json_array_size(found));

		json_array_extend(older, found);
		json_array_clear(found);
		json_array_extend(found, older);
		json_decref(older);
	}
	free(spelling);
	json_decref(name);
	fclose(file);
}
