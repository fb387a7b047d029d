/* A `process` record has the process's id as its key, and `gateway`, `lineage`, `retired`, `machine`, `pid`
 * and `time`. A `seats` record has the key ID/PART, and an array of [conn, name, uuid, backend, since]. */
#include "gateway/state/peers.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/table.h"

enum { MAX_PARTS = 1024, KEY_BYTES = 48 };
/* A process that is only cut off finds its records still there, unless that has lasted so long. */
enum { BURY_MS = 3600000 };

struct seat {
	struct process *process;
	uint64_t conn_id;
	int64_t since_us;
	bool is_verified;
	uint8_t uuid[HG_UUID_BYTES];
	char name[HG_UUID_TEXT_BYTES], backend[HG_BACKEND_NAME_BYTES + 1];
};

struct part {
	struct seat *seats;
	size_t count;
};

struct process {
	struct hg_peer peer;
	int64_t heard_ms; /* by the steady clock, or 0 while it has no record */
	bool has_exited;
	struct part *parts;
	size_t part_count;
};

struct hg_peers {
	struct hg_records *records;
	struct hg_peer self;
	char machine[96];
	hg_is_here_fn *is_here; /* or NULL */
	void *is_here_user;
	atomic_bool is_announced, is_withdrawn;
	atomic_size_t part_count;
	atomic_uint_fast64_t version;
	int64_t beat_ms; /* the ticking thread's */

	pthread_mutex_t lock;
	struct hg_table processes; /* the others, by id */
	struct hg_table accounts;  /* each one's latest seat, rebuilt when it is asked for */
	uint64_t accounts_version;
};

static int64_t now_ms(void)
{
	return hg_steady_us() / 1000;
}

static bool is_alive(const struct process *process)
{
	return process->heard_ms && !process->has_exited && now_ms() - process->heard_ms < HG_PEER_DEAD_MS;
}

static const char *text_of(const json_t *json)
{
	return json_is_string(json) ? json_string_value(json) : "";
}

/* Taking up records */

/* NULL for this process, and for one too many. */
static struct process *process_for(struct hg_peers *peers, struct hg_span id, bool may_add)
{
	struct process *process = hg_table_get(&peers->processes, id);

	if (process || !may_add || hg_span_is(id, peers->self.id) || id.len >= HG_PEER_ID_BYTES ||
	    peers->processes.count == HG_MAX_PEERS)
		return process;
	process = HG_NEW(struct process);
	memcpy(process->peer.id, id.p, id.len);
	hg_table_put(&peers->processes, hg_span_of(process->peer.id), process);
	return process;
}

static void free_process(struct process *process)
{
	for (size_t i = 0; i < process->part_count; i++)
		free(process->parts[i].seats);
	free(process->parts);
	free(process);
}

static void drop_if_empty(struct hg_peers *peers, struct process *process)
{
	for (size_t i = 0; i < process->part_count; i++)
		if (process->parts[i].count)
			return;
	if (!process->heard_ms)
		free_process(hg_table_remove(&peers->processes, hg_span_of(process->peer.id)));
}

/* Clocks may differ, so a change counts from when it is seen. Only a first sight goes by the record's own
 * time. */
static void on_process(void *user, const char *key, const json_t *value)
{
	struct hg_peers *peers = user;

	pthread_mutex_lock(&peers->lock);

	struct process *process = process_for(peers, hg_span_of(key), value);
	int64_t age_ms = (hg_unix_us() - json_integer_value(json_object_get(value, "time"))) / 1000;

	if (process && value) {
		bool is_stale = !process->heard_ms && age_ms > HG_PEER_DEAD_MS;

		peers->version += !is_alive(process);
		process->heard_ms = is_stale ? now_ms() - HG_MIN(age_ms, BURY_MS) : now_ms();
		process->peer.pid = (pid_t)json_integer_value(json_object_get(value, "pid"));
		process->peer.is_local = process->peer.pid > 0 && peers->machine[0] &&
					 !strcmp(text_of(json_object_get(value, "machine")), peers->machine);
		process->peer.is_retired = json_is_true(json_object_get(value, "retired"));
		hg_text_copy(process->peer.lineage, sizeof process->peer.lineage,
			     hg_span_of(text_of(json_object_get(value, "lineage"))));
		hg_text_copy(process->peer.gateway, sizeof process->peer.gateway,
			     hg_span_of(text_of(json_object_get(value, "gateway"))));
	} else if (process) {
		process->heard_ms = 0;
		peers->version++;
		drop_if_empty(peers, process);
	}
	pthread_mutex_unlock(&peers->lock);
}

static void fill_part(struct process *process, struct part *part, const json_t *seats)
{
	free(part->seats);
	part->count = json_array_size(seats);
	part->seats = part->count ? hg_alloc(part->count, sizeof *part->seats) : NULL;
	for (size_t i = 0; i < part->count; i++) {
		const json_t *row = json_array_get(seats, i);
		struct seat *seat = &part->seats[i];

		seat->process = process;
		seat->conn_id = json_integer_value(json_array_get(row, 0));
		hg_text_copy(seat->name, sizeof seat->name, hg_span_of(text_of(json_array_get(row, 1))));
		seat->is_verified = hg_uuid_parse(hg_span_of(text_of(json_array_get(row, 2))), seat->uuid);
		hg_text_copy(seat->backend, sizeof seat->backend,
			     hg_span_of(text_of(json_array_get(row, 3))));
		seat->since_us = json_integer_value(json_array_get(row, 4));
	}
}

static void on_seats(void *user, const char *key, const json_t *value)
{
	struct hg_peers *peers = user;
	const char *slash = strchr(key, '/');
	int64_t index;

	if (!slash || !hg_text_to_int(slash + 1, 0, MAX_PARTS - 1, &index))
		return;
	pthread_mutex_lock(&peers->lock);

	struct process *process = process_for(peers, hg_span(key, slash - key), value);

	if (process) {
		while (process->part_count <= (size_t)index)
			HG_APPEND(process->parts, process->part_count, (struct part){ 0 });
		fill_part(process, &process->parts[index], value);
		peers->version++;
		drop_if_empty(peers, process);
	}
	pthread_mutex_unlock(&peers->lock);
}

/* Two processes can look at each other's pid if they have the same boot and the same namespace of pids. */
static void name_machine(char *out, size_t size)
{
	FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
	struct stat namespace;
	char boot[HG_UUID_TEXT_BYTES];

	if (file && fgets(boot, sizeof boot, file) && !stat("/proc/self/ns/pid", &namespace))
		snprintf(out, size, "%s/%ju", boot, (uintmax_t) namespace.st_ino);
	if (file)
		fclose(file);
}

struct hg_peers *hg_peers_new(struct hg_records *records, const char *gateway_name)
{
	struct hg_peers *peers = HG_NEW(struct hg_peers);
	uint64_t id;

	uv_random(NULL, NULL, &id, sizeof id, 0, NULL);
	peers->records = records;
	peers->self = (struct hg_peer){ .pid = getpid(), .is_local = true };
	snprintf(peers->self.id, sizeof peers->self.id, "%016" PRIx64, id);
	memcpy(peers->self.lineage, peers->self.id, sizeof peers->self.lineage);
	if (gateway_name)
		hg_text_copy(peers->self.gateway, sizeof peers->self.gateway, hg_span_of(gateway_name));
	else
		gethostname(peers->self.gateway, sizeof peers->self.gateway - 1);
	name_machine(peers->machine, sizeof peers->machine);
	pthread_mutex_init(&peers->lock, NULL);
	hg_records_watch(records, "process", on_process, peers);
	hg_records_watch(records, "seats", on_seats, peers);
	return peers;
}

void hg_peers_free(struct hg_peers *peers)
{
	struct process *process;

	for (size_t i = 0; (process = hg_table_next(&peers->processes, &i));)
		free_process(process);
	hg_table_fini(&peers->processes);
	hg_table_fini(&peers->accounts);
	pthread_mutex_destroy(&peers->lock);
	free(peers);
}

const struct hg_peer *hg_peers_self(const struct hg_peers *peers)
{
	return &peers->self;
}

/* Writing records */

static void put_part(struct hg_peers *peers, const char *id, size_t part, json_t *seats)
{
	char key[KEY_BYTES];

	snprintf(key, sizeof key, "%s/%zu", id, part);
	hg_records_put(peers->records, "seats", key, seats);
}

static void delete_records(struct hg_peers *peers, const char *id, size_t part_count)
{
	for (size_t part = 0; part < part_count; part++)
		put_part(peers, id, part, NULL);
	hg_records_put(peers->records, "process", id, NULL);
}

static void beat(struct hg_peers *peers)
{
	hg_records_put(peers->records, "process", peers->self.id,
		       json_pack("{ss ss sb ss si sI}", "gateway", peers->self.gateway, "lineage",
				 peers->self.lineage, "retired", peers->self.is_retired, "machine",
				 peers->machine, "pid", (int)peers->self.pid, "time",
				 (json_int_t)hg_unix_us()));
}

void hg_peers_join_lineage(struct hg_peers *peers, const char *lineage)
{
	hg_text_copy(peers->self.lineage, sizeof peers->self.lineage, hg_span_of(lineage));
	if (peers->is_announced)
		beat(peers);
}

void hg_peers_retire(struct hg_peers *peers)
{
	peers->self.is_retired = true;
	beat(peers);
}

void hg_peers_announce(struct hg_peers *peers)
{
	if (!atomic_exchange(&peers->is_announced, true) && !peers->is_withdrawn)
		beat(peers);
}

bool hg_peers_is_announced(const struct hg_peers *peers)
{
	return peers->is_announced;
}

void hg_peers_tick(struct hg_peers *peers)
{
	struct process *process, buried = { 0 };
	bool has_company = false;

	pthread_mutex_lock(&peers->lock);
	for (size_t i = 0; (process = hg_table_next(&peers->processes, &i));) {
		pid_t pid = process->peer.pid;

		if (process->peer.is_local && !process->has_exited && kill(pid, 0) && errno == ESRCH) {
			process->has_exited = true;
			peers->version++;
		}
		has_company |= is_alive(process);
		if (process->has_exited || (process->heard_ms && now_ms() - process->heard_ms >= BURY_MS))
			buried = *process;
	}
	pthread_mutex_unlock(&peers->lock);
	if (buried.peer.id[0])
		delete_records(peers, buried.peer.id, buried.part_count);
	if (has_company)
		hg_peers_announce(peers);
	if (peers->is_announced && !peers->is_withdrawn && now_ms() - peers->beat_ms >= HG_PEER_BEAT_MS) {
		peers->beat_ms = now_ms();
		beat(peers);
	}
}

void hg_peers_withdraw(struct hg_peers *peers)
{
	if (!atomic_exchange(&peers->is_withdrawn, true) && peers->is_announced)
		delete_records(peers, peers->self.id, peers->part_count);
}

void hg_peer_seat_add(json_t *seats, uint64_t conn_id, const char *name, const uint8_t *uuid,
		      const char *backend, int64_t since_us)
{
	char text[HG_UUID_TEXT_BYTES] = "";

	if (uuid)
		hg_uuid_format(uuid, text);
	json_array_append_new(seats, json_pack("[I s# s s I]", (json_int_t)conn_id, name,
					       (int)hg_utf8_valid_bytes(hg_span_of(name)), text, backend,
					       (json_int_t)since_us));
}

void hg_peers_publish(struct hg_peers *peers, size_t part, json_t *seats)
{
	size_t known = peers->part_count;

	while (known <= part && !atomic_compare_exchange_weak(&peers->part_count, &known, part + 1))
		continue;
	put_part(peers, peers->self.id, part, seats);
}

/* Asking */

struct cursor {
	size_t slot, part, seat;
	struct process *process;
};

/* The next seat of a living process, or NULL. The lock is held. */
static struct seat *next_seat(const struct hg_peers *peers, struct cursor *at)
{
	for (;;) {
		if (!at->process || at->part == at->process->part_count) {
			do
				at->process = hg_table_next(&peers->processes, &at->slot);
			while (at->process && !is_alive(at->process));
			if (!at->process)
				return NULL;
			at->part = at->seat = 0;
		} else if (at->seat == at->process->parts[at->part].count) {
			at->part++;
			at->seat = 0;
		} else {
			return &at->process->parts[at->part].seats[at->seat++];
		}
	}
}

struct hg_peer *hg_peers_list(struct hg_peers *peers, size_t *count)
{
	const struct process *process;
	struct hg_peer *list = NULL;

	*count = 0;
	pthread_mutex_lock(&peers->lock);
	for (size_t i = 0; (process = hg_table_next(&peers->processes, &i));)
		if (is_alive(process))
			HG_APPEND(list, *count, process->peer);
	pthread_mutex_unlock(&peers->lock);
	return list;
}

static bool is_sibling(const struct hg_peers *peers, const struct hg_peer *peer)
{
	return !strcmp(peer->lineage, peers->self.lineage);
}

struct hg_peer *hg_peers_list_siblings(struct hg_peers *peers, size_t *count)
{
	size_t all;
	struct hg_peer *list = hg_peers_list(peers, &all);

	*count = 0;
	for (size_t i = 0; i < all; i++)
		if (is_sibling(peers, &list[i]))
			list[(*count)++] = list[i];
	return list;
}

void hg_peers_leave_out(struct hg_peers *peers, hg_is_here_fn *is_here, void *user)
{
	peers->is_here = is_here;
	peers->is_here_user = user;
}

static size_t count_seats(struct hg_peers *peers, const char *backend, const uint8_t *except,
			  bool siblings_only)
{
	struct cursor at = { 0 };
	size_t count = 0;

	pthread_mutex_lock(&peers->lock);
	for (const struct seat *seat; (seat = next_seat(peers, &at));)
		count += (!siblings_only || is_sibling(peers, &seat->process->peer)) &&
			 (!backend || !strcmp(seat->backend, backend)) &&
			 !(except && seat->is_verified && !memcmp(seat->uuid, except, HG_UUID_BYTES)) &&
			 !(peers->is_here && seat->is_verified &&
			   peers->is_here(peers->is_here_user, seat->uuid));
	pthread_mutex_unlock(&peers->lock);
	return count;
}

size_t hg_peers_count(struct hg_peers *peers, const char *backend, const uint8_t *except)
{
	return count_seats(peers, backend, except, false);
}

size_t hg_peers_count_on_siblings(struct hg_peers *peers, const char *backend)
{
	return count_seats(peers, backend, NULL, true);
}

static void index_accounts(struct hg_peers *peers)
{
	struct cursor at = { 0 };

	hg_table_fini(&peers->accounts);
	peers->accounts = (struct hg_table){ 0 };
	peers->accounts_version = peers->version;
	for (struct seat *seat; (seat = next_seat(peers, &at));) {
		const struct seat *other = hg_table_get(&peers->accounts, hg_span(seat->uuid, HG_UUID_BYTES));

		if (seat->is_verified && (!other || other->since_us < seat->since_us))
			hg_table_put(&peers->accounts, hg_span(seat->uuid, HG_UUID_BYTES), seat);
	}
}

int64_t hg_peers_seated_us(struct hg_peers *peers, const uint8_t uuid[HG_UUID_BYTES])
{
	pthread_mutex_lock(&peers->lock);
	if (peers->accounts_version != peers->version)
		index_accounts(peers);

	const struct seat *seat = hg_table_get(&peers->accounts, hg_span(uuid, HG_UUID_BYTES));
	int64_t since_us = seat && is_alive(seat->process) ? seat->since_us : 0;

	pthread_mutex_unlock(&peers->lock);
	return since_us;
}

bool hg_peers_locate(struct hg_peers *peers, const char *word, struct hg_peer *out)
{
	uint8_t uuid[HG_UUID_BYTES];
	int64_t number = 0;
	bool is_number = word[0] == '#' && hg_text_to_int(word + 1, 1, INT64_MAX, &number);
	bool is_uuid = hg_uuid_parse(hg_span_of(word), uuid);
	const struct seat *found = NULL;
	struct cursor at = { 0 };

	pthread_mutex_lock(&peers->lock);
	for (const struct seat *seat; (seat = next_seat(peers, &at));) {
		bool matches = !strcasecmp(seat->name, word);

		if (is_number)
			matches = seat->conn_id == (uint64_t)number &&
				  !strcmp(seat->process->peer.gateway, peers->self.gateway);
		else if (is_uuid)
			matches = seat->is_verified && !memcmp(seat->uuid, uuid, sizeof uuid);
		if (matches && (!found || found->since_us < seat->since_us))
			found = seat;
	}
	if (found)
		*out = found->process->peer;
	pthread_mutex_unlock(&peers->lock);
	return found;
}

uint64_t hg_peers_version(const struct hg_peers *peers)
{
	return peers->version;
}
