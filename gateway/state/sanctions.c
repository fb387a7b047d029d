#include "gateway/state/sanctions.h"

#include <ctype.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/arena.h"
#include "base/file.h"
#include "base/log.h"
#include "base/netmask.h"
#include "base/table.h"
#include "store/phrases.h"

enum { FORMAT = 1, FILE_BYTES = 64 << 20, KEY_BYTES = 80 };

static const char *const kind_names[] = { [HG_BAN] = "ban", [HG_MUTE] = "mute" };

struct entry {
	struct entry *namesake; /* another under the same key */
	enum hg_sanction_kind kind;
	const char *reason;
	int64_t expires_s;
	struct hg_netmask range;
};

/* What look-ups read. It is built afresh for each change, and swapped in. */
struct index {
	struct hg_arena arena;
	struct hg_table by_player; /* by name or uuid, in lower case */
	struct entry *ranges;
};

struct hg_sanctions {
	char *path;
	json_t *all; /* the changing thread's, as are the next two */
	bool unsaved;
	struct hg_error why_unsaved;
	pthread_mutex_t lock;
	struct index index;
};

static struct hg_span key_of(const char *text, char key[KEY_BYTES])
{
	size_t len = HG_MIN(strlen(text), KEY_BYTES);

	for (size_t i = 0; i < len; i++)
		key[i] = (char)tolower((unsigned char)text[i]);
	return hg_span(key, len);
}

static void index_fini(struct index *index)
{
	hg_table_fini(&index->by_player);
	hg_arena_fini(&index->arena);
}

static void index_under(struct index *index, const char *target, struct entry entry)
{
	struct entry *kept = memcpy(hg_arena_alloc(&index->arena, 1, sizeof entry), &entry, sizeof entry);

	if (hg_netmask_parse(hg_span_of(target), &kept->range)) {
		kept->namesake = index->ranges;
		index->ranges = kept;
	} else {
		kept->namesake = hg_table_put(
			&index->by_player, key_of(target, hg_arena_alloc(&index->arena, KEY_BYTES, 1)), kept);
	}
}

static const char *text_in(const json_t *row, const char *key)
{
	return json_string_value(json_object_get(row, key));
}

static bool index_build(struct index *index, const json_t *all, struct hg_error *err)
{
	const json_t *row;
	size_t i;

	json_array_foreach(all, i, row) {
		const char *kind = text_in(row, "kind"), *target = text_in(row, "target"),
			   *reason = text_in(row, "reason");
		const json_t *expires = json_object_get(row, "expires");

		if (!kind || !target || (strcmp(kind, "ban") != 0 && strcmp(kind, "mute") != 0) ||
		    (expires && !json_is_null(expires) && !json_is_integer(expires)))
			return hg_fail(err,
				       "entry %zu needs a kind (ban or mute), a target, and a whole number "
				       "or null for expires",
				       i + 1);

		struct entry entry = { .kind = strcmp(kind, "ban") ? HG_MUTE : HG_BAN,
				       .reason = reason ? hg_arena_dup(&index->arena,
								       hg_utf8_cut(hg_span_of(reason),
										   HG_SANCTION_TEXT_BYTES))
							: NULL,
				       .expires_s = json_integer_value(expires) };

		index_under(index, target, entry);
		if (text_in(row, "uuid"))
			index_under(index, text_in(row, "uuid"), entry);
	}
	return true;
}

static bool parse(struct hg_sanctions *sanctions, struct hg_span text, struct hg_error *err)
{
	json_error_t why;
	json_t *file = json_loadb((const char *)text.p, text.len, JSON_REJECT_DUPLICATES, &why),
	       *all = json_object_get(file, "sanctions");
	json_int_t format = json_integer_value(json_object_get(file, "format"));
	bool ok;

	if (!file)
		ok = hg_fail(err, "line %d: %s", why.line, why.text);
	else if (format > FORMAT)
		ok = hg_fail(err, "it has format %d, from a newer hygate", (int)format);
	else if (format != FORMAT || !json_is_array(all))
		ok = hg_fail(err, "it lacks \"format\" or \"sanctions\"");
	else
		ok = index_build(&sanctions->index, all, err) && !json_array_extend(sanctions->all, all);
	json_decref(file);
	return ok;
}

struct hg_sanctions *hg_sanctions_open(const char *state_dir, struct hg_error *err)
{
	struct hg_sanctions *sanctions = HG_NEW(struct hg_sanctions);
	struct hg_buf text = { 0 };
	bool ok = true;

	pthread_mutex_init(&sanctions->lock, NULL);
	sanctions->all = json_array();
	sanctions->path = state_dir ? hg_format("%s/bans.json", state_dir) : NULL;
	if (sanctions->path && !access(sanctions->path, F_OK))
		ok = hg_file_read_text(sanctions->path, FILE_BYTES, &text, err) &&
		     (parse(sanctions, hg_buf_span(&text), err) ||
		      hg_fail_in(err,
				 "%s is damaged, and was left as it is; mend it, or move it away to start "
				 "without bans",
				 sanctions->path));
	hg_buf_fini(&text);
	if (ok)
		return sanctions;
	hg_sanctions_free(sanctions);
	return NULL;
}

void hg_sanctions_free(struct hg_sanctions *sanctions)
{
	if (!sanctions)
		return;
	hg_sanctions_save(sanctions);
	if (sanctions->unsaved)
		hg_log(HG_ERROR, "the latest changes to bans and mutes are lost: %s",
		       sanctions->why_unsaved.text);
	index_fini(&sanctions->index);
	json_decref(sanctions->all);
	pthread_mutex_destroy(&sanctions->lock);
	free(sanctions->path);
	free(sanctions);
}

static bool has_lapsed(int64_t expires_s)
{
	return expires_s && expires_s <= time(NULL);
}

json_t *hg_sanctions_list(struct hg_sanctions *sanctions)
{
	json_t *live = json_array(), *row;
	size_t i;

	json_array_foreach(sanctions->all, i, row)
		if (!has_lapsed(json_integer_value(json_object_get(row, "expires"))))
			json_array_append(live, row);
	return live;
}

static void save(struct hg_sanctions *sanctions)
{
	json_t *file = json_pack("{s:i, s:O}", "format", FORMAT, "sanctions", sanctions->all);
	char *text = json_dumps(file, JSON_INDENT(1));
	bool ok = !sanctions->path ||
		  hg_file_write(sanctions->path, hg_span_of(text), 0600, &sanctions->why_unsaved);

	if (ok && sanctions->unsaved)
		hg_log(HG_INFO, "the bans and mutes are saved now");
	else if (!ok && !sanctions->unsaved)
		hg_log(HG_ERROR, "%s; bans and mutes wait in memory until that is fixed",
		       sanctions->why_unsaved.text);
	sanctions->unsaved = !ok;
	free(text);
	json_decref(file);
}

void hg_sanctions_save(struct hg_sanctions *sanctions)
{
	if (sanctions->unsaved)
		save(sanctions);
}

const char *hg_sanctions_unsaved(const struct hg_sanctions *sanctions)
{
	return sanctions->unsaved ? sanctions->why_unsaved.text : NULL;
}

/* Takes the array. */
static bool replace_all(struct hg_sanctions *sanctions, json_t *all, struct hg_error *err)
{
	struct index index = { 0 };
	bool ok = index_build(&index, all, err);

	if (ok) {
		struct index old = sanctions->index;

		pthread_mutex_lock(&sanctions->lock);
		sanctions->index = index;
		pthread_mutex_unlock(&sanctions->lock);
		index = old;
		json_array_clear(sanctions->all);
		json_array_extend(sanctions->all, all);
		save(sanctions);
	}
	index_fini(&index);
	json_decref(all);
	return ok;
}

/* Returns how many there were. */
static size_t remove_from(json_t *all, enum hg_sanction_kind kind, const char *target)
{
	size_t before = json_array_size(all);

	for (size_t i = before; i--;) {
		const json_t *row = json_array_get(all, i);
		const char *uuid = text_in(row, "uuid");

		if (!strcmp(text_in(row, "kind"), kind_names[kind]) &&
		    (!strcasecmp(text_in(row, "target"), target) || (uuid && !strcasecmp(uuid, target))))
			json_array_remove(all, i);
	}
	return before - json_array_size(all);
}

/* What looks like an address but is none would be taken for a name that nobody has. */
static bool check_target(const char *target, struct hg_error *err)
{
	struct hg_netmask range;

	if (hg_netmask_parse(hg_span_of(target), &range))
		return true;
	if (strpbrk(target, "/:") || (strchr(target, '.') && !target[strspn(target, "0123456789.*")]))
		return hg_fail(err, "\"%s\" is no address or range, such as 203.0.113.0/24", target);
	return (target[0] && strlen(target) < KEY_BYTES) ||
	       hg_fail(err, "\"%s\" is no name, uuid or address", target);
}

bool hg_sanctions_add(struct hg_sanctions *sanctions, enum hg_sanction_kind kind,
		      const struct hg_sanction *sanction, struct hg_error *err)
{
	if (!check_target(sanction->target, err))
		return false;
	if (sanction->reason && strlen(sanction->reason) > HG_SANCTION_TEXT_BYTES)
		return hg_fail(err, "a reason has %d bytes at most", HG_SANCTION_TEXT_BYTES);

	json_t *all = hg_sanctions_list(sanctions);
	json_t *row = json_pack("{s:s, s:s, s:s?, s:s?, s:s?, s:I, s:o}", "kind", kind_names[kind], "target",
				sanction->target, "uuid", sanction->uuid, "reason", sanction->reason, "by",
				sanction->by, "time", (json_int_t)time(NULL), "expires",
				sanction->expires_s ? json_integer(sanction->expires_s) : json_null());

	remove_from(all, kind, sanction->target);
	if (!json_array_append_new(all, row) && json_array_size(all) <= HG_MAX_SANCTIONS)
		return replace_all(sanctions, all, err);
	json_decref(all);
	return row ? hg_fail(err, "there are %d bans and mutes already", HG_MAX_SANCTIONS)
		   : hg_fail(err, "that is not UTF-8 text");
}

bool hg_sanctions_lift(struct hg_sanctions *sanctions, enum hg_sanction_kind kind, const char *target,
		       struct hg_error *err)
{
	json_t *all = hg_sanctions_list(sanctions);

	if (remove_from(all, kind, target))
		return replace_all(sanctions, all, err);
	json_decref(all);
	return hg_fail(err, "there is no %s of %s", kind_names[kind], target);
}

static const struct entry *first_in_force(const struct entry *entry, enum hg_sanction_kind kind,
					  const struct hg_netmask *address)
{
	while (entry && (entry->kind != kind || has_lapsed(entry->expires_s) ||
			 (address && !hg_netmask_covers(&entry->range, address))))
		entry = entry->namesake;
	return entry;
}

static const struct entry *find(const struct index *index, enum hg_sanction_kind kind, const char *ip,
				const char *name, const uint8_t uuid[HG_UUID_BYTES])
{
	char key[KEY_BYTES], id[HG_UUID_TEXT_BYTES];
	const struct entry *found = NULL;
	struct hg_netmask address;

	if (name[0]) {
		hg_uuid_format(uuid, id);
		found = first_in_force(hg_table_get(&index->by_player, hg_span_of(id)), kind, NULL);
		if (!found)
			found = first_in_force(hg_table_get(&index->by_player, key_of(name, key)), kind,
					       NULL);
	}
	if (!found && index->ranges && hg_netmask_parse(hg_span_of(ip), &address))
		found = first_in_force(index->ranges, kind, &address);
	return found;
}

bool hg_sanctions_match(struct hg_sanctions *sanctions, enum hg_sanction_kind kind, const char *ip,
			const char *name, const uint8_t uuid[HG_UUID_BYTES], struct hg_error *told)
{
	pthread_mutex_lock(&sanctions->lock);

	const struct entry *entry = find(&sanctions->index, kind, ip, name, uuid);

	if (entry) {
		int64_t left_s = HG_MIN(entry->expires_s - time(NULL), INT32_MAX);

		hg_error_set(told, "You are %s%s%s%s%s", kind == HG_BAN ? "banned from this server" : "muted",
			     entry->expires_s ? " for another " : "",
			     entry->expires_s ? hg_say_span(left_s * 1000000).text : "",
			     entry->reason ? ": " : ".", entry->reason ? entry->reason : "");
	}
	pthread_mutex_unlock(&sanctions->lock);
	return entry;
}
