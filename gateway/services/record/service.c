/* The recorder: the recordings in progress, and the requests that it makes of the workers. */
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "gateway/service.h"
#include "gateway/services/record/dumps.h"
#include "gateway/services/record/part.h"
#include "gateway/services/record/recorder.h"

struct hg_recorder {
	struct hg_gateway *gateway;
	struct hg_disk disk;
	struct hg_visits visits;
	struct hg_record_folder folder;
	struct slot {
		struct hg_recording *recording; /* NULL if the slot is free */
		uint64_t conn_id;
		bool is_configured;      /* record.file asked for it */
		enum hg_staff_role role; /* of whoever started it */
		char *asked_path; /* of `record start` for everyone, which goes on after an upgrade; or NULL
				   */
	} slots[HG_RECORDINGS];
	char *file; /* the value of record.file that is in force, or NULL */
};

struct request {
	struct hg_recorder_part *part;
	size_t slot;
	struct slot entry;
	struct hg_buf records;
	double seconds;
	bool found, has_more;
};

static void ask_workers(const struct hg_recorder *recorder, hg_job_fn *job, struct request *request)
{
	for (size_t i = 0; i < recorder->gateway->worker_count; i++) {
		request->part = hg_service_part(&recorder->gateway->workers[i], &hg_record_service);
		hg_thread_call(recorder->gateway->workers[i].thread, job, request);
	}
}

static void start_there(void *arg)
{
	struct request *request = arg;

	request->found |= hg_recorder_part_start(request->part, request->slot, request->entry.recording,
						 request->entry.conn_id);
}

static void open_some_there(void *arg)
{
	struct request *request = arg;

	request->has_more |= hg_recorder_part_open_some(request->part, request->slot);
}

/* Everyone's snapshots at once would stop a full worker for a second, so it serves its players in between. */
static void open_everyone(const struct hg_recorder *recorder, struct request *request)
{
	do {
		request->has_more = false;
		ask_workers(recorder, open_some_there, request);
	} while (request->has_more);
}

static void stop_there(void *arg)
{
	struct request *request = arg;

	hg_recorder_part_stop(request->part, request->slot);
}

static void copy_there(void *arg)
{
	struct request *request = arg;

	request->found |= hg_flight_sink_copy(&request->part->flights, request->entry.conn_id,
					      &request->records, &request->seconds);
}

static void vacate(struct slot *entry)
{
	if (entry->recording)
		hg_recording_free(entry->recording);
	free(entry->asked_path);
	*entry = (struct slot){ 0 };
}

/* Frees the slots of those whose connection has ended. */
static void reap(struct hg_recorder *recorder)
{
	for (size_t slot = 0; slot < HG_RECORDINGS; slot++)
		if (recorder->slots[slot].recording &&
		    hg_recording_status(recorder->slots[slot].recording).has_ended)
			vacate(&recorder->slots[slot]);
}

static bool start_at(struct hg_recorder *recorder, struct slot entry, const char *path,
		     const char *asked_path, struct hg_error *err)
{
	struct request request = { .entry = entry };

	reap(recorder);
	while (request.slot < HG_RECORDINGS && recorder->slots[request.slot].recording)
		request.slot++;
	if (request.slot == HG_RECORDINGS)
		return hg_fail(err, "%d recordings are in progress, which is the most; stop one",
			       HG_RECORDINGS);
	request.entry.recording = hg_recording_new(&recorder->disk, path, entry.is_configured, err);
	if (!request.entry.recording)
		return false;
	if (entry.is_configured)
		hg_recording_start(request.entry.recording);
	ask_workers(recorder, start_there, &request);
	if (!request.found) {
		vacate(&request.entry);
		unlink(path);
		return hg_fail(err, "connection %" PRIu64 " has ended", entry.conn_id);
	}
	open_everyone(recorder, &request);
	request.entry.asked_path = asked_path ? hg_strdup(asked_path) : NULL;
	recorder->slots[request.slot] = request.entry;
	return true;
}

/* game.pcapng becomes game-1234.pcapng. */
static char *path_with_pid(const char *path)
{
	const char *dot = strrchr(path, '.');

	if (!dot || strchr(dot, '/'))
		dot = path + strlen(path);
	return hg_format("%.*s-%d%s", (int)(dot - path), path, (int)getpid(), dot);
}

char *hg_recorder_start(struct hg_recorder *recorder, uint64_t conn_id, const char *path, bool is_shared,
			enum hg_staff_role role, struct hg_error *err)
{
	char *asked =
		path ? hg_strdup(path) : hg_record_folder_name(&recorder->folder, "recording", conn_id, err);

	if (!asked)
		return NULL;

	char *name = is_shared ? path_with_pid(asked) : hg_strdup(asked);

	if (!start_at(recorder, (struct slot){ .conn_id = conn_id, .role = role }, name,
		      conn_id ? NULL : asked, err)) {
		free(name);
		name = NULL;
	}
	free(asked);
	return name;
}

/* A path may hold any bytes, but a JSON string must be UTF-8. */
static json_t *path_text(const char *path)
{
	return json_stringn(path, hg_utf8_valid_bytes(hg_span_of(path)));
}

static json_t *path_of(struct hg_recording *recording)
{
	return path_text(hg_recording_status(recording).path);
}

json_t *hg_recorder_stop(struct hg_recorder *recorder, uint64_t conn_id, enum hg_staff_role role,
			 size_t *spared)
{
	json_t *paths = json_array();

	*spared = 0;
	reap(recorder);
	for (size_t slot = 0; slot < HG_RECORDINGS; slot++) {
		struct slot *entry = &recorder->slots[slot];

		if (!entry->recording || (conn_id && entry->conn_id != conn_id))
			continue;
		if (role < (entry->is_configured ? HG_STAFF_ADMIN : entry->role)) {
			++*spared;
			continue;
		}
		ask_workers(recorder, stop_there, &(struct request){ .slot = slot });
		json_array_append_new(paths, path_of(entry->recording));
		vacate(entry);
	}
	return paths;
}

static bool dump_at(struct hg_recorder *recorder, uint64_t conn_id, const char *path, double *seconds,
		    struct hg_error *err)
{
	struct request request = { .entry.conn_id = conn_id };

	if (!recorder->visits.flights.max_bytes)
		return hg_fail(err, "the flight recorder is off; set record.flight_megabytes");
	ask_workers(recorder, copy_there, &request);
	*seconds = request.seconds;
	if (!request.found && !hg_visits_copy_ended(&recorder->visits, conn_id, &request.records, seconds))
		return hg_fail(err, "connection %" PRIu64 " is no longer kept, or its build is not known",
			       conn_id);

	bool ok = hg_disk_save(&recorder->disk, path, hg_buf_span(&request.records), err);

	hg_buf_fini(&request.records);
	return ok;
}

char *hg_recorder_dump(struct hg_recorder *recorder, uint64_t conn_id, const char *path, double *seconds,
		       struct hg_error *err)
{
	char *name = path ? hg_strdup(path) : hg_record_folder_name(&recorder->folder, "dump", conn_id, err);

	if (name && dump_at(recorder, conn_id, name, seconds, err))
		return name;
	free(name);
	return NULL;
}

bool hg_recorder_forget(struct hg_recorder *recorder, const struct hg_history_subject *subject,
			int64_t *count, struct hg_error *err)
{
	return hg_dumps_delete(&recorder->folder, subject, count, err);
}

bool hg_recorder_find(struct hg_recorder *recorder, hg_visitor_match_fn *matches, const void *user,
		      struct hg_visitor *found)
{
	return hg_visits_find(&recorder->visits, matches, user, found);
}

/* Whom a ban covers: an account, a target, or both. */
struct cover {
	bool has_uuid, has_target;
	uint8_t uuid[HG_UUID_BYTES];
	struct hg_sanction_target target;
};

static bool is_covered(const struct hg_visitor *visitor, const void *user)
{
	const struct cover *cover = user;

	return visitor->name[0] &&
	       ((cover->has_uuid && !memcmp(cover->uuid, visitor->uuid, HG_UUID_BYTES)) ||
		(cover->has_target &&
		 hg_sanction_target_covers(&cover->target, visitor->ip, visitor->name, visitor->uuid)));
}

static bool find_banned(struct hg_recorder *recorder, const struct hg_sanction *ban, struct hg_visitor *found)
{
	struct cover cover = { 0 };
	struct hg_error ignored;

	cover.has_uuid = ban->uuid && hg_uuid_parse(hg_span_of(ban->uuid), cover.uuid);
	cover.has_target = (!cover.has_uuid || ban->covers_name) &&
			   hg_sanction_target_parse(ban->target, &cover.target, &ignored);
	return hg_visits_find(&recorder->visits, is_covered, &cover, found);
}

json_t *hg_recorder_dump_banned(struct hg_recorder *recorder, const struct hg_sanction *ban, uint64_t conn_id,
				bool is_automatic)
{
	struct hg_visitor visitor = { .conn_id = conn_id };

	if (!recorder->visits.flights.max_bytes || (!conn_id && !find_banned(recorder, ban, &visitor)) ||
	    (is_automatic && !hg_record_folder_admits_ban(&recorder->folder)))
		return NULL;

	char *path = hg_visits_save_for_ban(&recorder->visits, visitor.conn_id);
	json_t *text = path ? path_text(path) : NULL;

	free(path);
	return text;
}

json_t *hg_recorder_status(struct hg_recorder *recorder)
{
	json_t *rows = json_array();

	reap(recorder);
	for (size_t slot = 0; slot < HG_RECORDINGS; slot++) {
		const struct slot *entry = &recorder->slots[slot];

		if (!entry->recording)
			continue;

		struct hg_recording_status status = hg_recording_status(entry->recording);
		json_t *conn = entry->conn_id ? json_integer((json_int_t)entry->conn_id) : json_null();

		json_array_append_new(rows, json_pack("{so so sI sI}", "path", path_of(entry->recording),
						      "conn", conn, "bytes", (json_int_t)status.bytes, "lost",
						      (json_int_t)status.lost));
	}
	return rows;
}

struct hg_recorder_figures hg_recorder_figures(struct hg_recorder *recorder)
{
	return (struct hg_recorder_figures){ recorder->disk.written_bytes, recorder->disk.lost_records,
					     hg_async_writer_queued_bytes(recorder->disk.writer),
					     recorder->visits.flights.bytes };
}

static void close_recorder(void *state)
{
	struct hg_recorder *recorder = state;

	for (size_t slot = 0; slot < HG_RECORDINGS; slot++)
		vacate(&recorder->slots[slot]);
	hg_async_writer_free(recorder->disk.writer);
	hg_visits_fini(&recorder->visits);
	hg_record_folder_fini(&recorder->folder);
	free(recorder->file);
	free(recorder);
}

/* The machine's memory, or the cgroup's if that is less. */
static size_t memory_bytes(void)
{
	uint64_t total = uv_get_total_memory(), allowed = uv_get_constrained_memory();

	return allowed ? HG_MIN(total, allowed) : total;
}

static void apply_limits(struct hg_recorder *recorder, const struct hg_config *config)
{
	const char *state_dir = recorder->gateway->startup->state_dir;

	recorder->visits.flights.follows_players = config->flight_megabytes < 0;
	recorder->visits.flights.max_bytes =
		config->flight_megabytes < 0 ? memory_bytes() / 4 : (size_t)config->flight_megabytes << 20;
	recorder->visits.flights.window_ms = (size_t)config->flight_seconds * 1000;
	recorder->disk.max_file_bytes = config->record_megabytes << 20;
	recorder->disk.max_files = config->record_files;
	if (config->record_dir)
		hg_record_folder_set(&recorder->folder, hg_strdup(config->record_dir));
	else
		hg_record_folder_set(&recorder->folder,
				     state_dir ? hg_format("%s/recordings", state_dir) : NULL);
}

static bool open_file(struct hg_recorder *recorder, const char *path, struct hg_error *err)
{
	recorder->file = hg_strdup(path);
	recorder->slots[0].recording = hg_recording_new(&recorder->disk, path, true, err);
	recorder->slots[0].is_configured = true;
	return recorder->slots[0].recording || hg_fail_in(err, "record.file");
}

/* An item is the role of whoever started the recording, as one byte, and then its path. */
static void hand_over(void *state, struct hg_handover *handover)
{
	struct hg_recorder *recorder = state;

	for (const struct slot *entry = recorder->slots; entry < recorder->slots + HG_RECORDINGS; entry++) {
		if (!entry->asked_path)
			continue;

		char *item = hg_format("%c%s", '0' + entry->role, entry->asked_path);

		hg_handover_add(handover, "recording", hg_span_of(item), -1);
		free(item);
	}
}

/* They are opened before the workers start, so that no newcomer is missed. */
static bool inherit_recordings(struct hg_recorder *recorder, struct hg_error *err)
{
	struct slot *entry = recorder->slots + (recorder->file != NULL);

	for (const struct hg_handover_item *item = NULL;
	     (item = hg_handover_next(recorder->gateway->extras.inherited, "recording", item)); entry++) {
		if (entry == recorder->slots + HG_RECORDINGS || !item->value.len)
			return hg_fail(err, "cannot go on with every recording; `record stop` ends them");
		entry->role = item->value.p[0] - '0';
		entry->asked_path = hg_span_dup(hg_span_skip(item->value, 1));

		char *path = path_with_pid(entry->asked_path);

		entry->recording = hg_recording_new(&recorder->disk, path, true, err);
		free(path);
		if (!entry->recording)
			return hg_fail_in(err, "cannot go on with a recording, which `record stop` ends");
	}
	return true;
}

static void *open_recorder(struct hg_gateway *gateway, struct hg_error *err)
{
	static const struct hg_async_writer_options options = { .thread_name = "hygate-record",
								.max_bytes = HG_DISK_QUEUE_BYTES };
	const struct hg_config *config = gateway->startup;
	struct hg_recorder *recorder = HG_NEW(struct hg_recorder);

	recorder->gateway = gateway;
	hg_record_folder_init(&recorder->folder, &recorder->disk);
	hg_visits_init(&recorder->visits, &recorder->folder);
	apply_limits(recorder, config);
	recorder->disk.writer = hg_async_writer_new(&options, err);
	if (recorder->disk.writer &&
	    (!config->record_file || open_file(recorder, config->record_file, err)) &&
	    inherit_recordings(recorder, err))
		return recorder;
	close_recorder(recorder);
	return NULL;
}

/* The recording in progress that writes to this file, however its path is spelled, or NULL. */
static const struct slot *slot_writing(const struct hg_recorder *recorder, const char *path)
{
	struct stat wanted, held;

	if (stat(path, &wanted))
		return NULL;
	for (const struct slot *entry = recorder->slots; entry < recorder->slots + HG_RECORDINGS; entry++)
		if (entry->recording && !stat(hg_recording_status(entry->recording).path, &held) &&
		    held.st_dev == wanted.st_dev && held.st_ino == wanted.st_ino)
			return entry;
	return NULL;
}

/* The new recording starts before the old one stops, so that no packet is in neither, and a path that cannot
 * be written costs nothing. */
static bool change_file(struct hg_recorder *recorder, const char *path, struct hg_error *err)
{
	size_t old = 0;

	reap(recorder);
	while (old < HG_RECORDINGS && !recorder->slots[old].is_configured)
		old++;

	const struct slot *writing = path ? slot_writing(recorder, path) : NULL;

	if (writing)
		return writing->is_configured ||
		       hg_fail(err, "%s is being recorded already; stop that recording first", path);
	if (path && !start_at(recorder, (struct slot){ .is_configured = true }, path, NULL, err))
		return false;
	if (old < HG_RECORDINGS) {
		ask_workers(recorder, stop_there, &(struct request){ .slot = old });
		vacate(&recorder->slots[old]);
	}
	return true;
}

static void reload(void *state, const struct hg_config *config, struct hg_problems *problems)
{
	struct hg_recorder *recorder = state;
	const char *path = config->record_file;
	struct hg_error err;

	apply_limits(recorder, config);
	if (path && recorder->file ? !strcmp(path, recorder->file) : path == recorder->file)
		return;
	if (!change_file(recorder, path, &err)) {
		hg_problem(problems, "record.file: %s", err.text);
		return;
	}
	free(recorder->file);
	recorder->file = path ? hg_strdup(path) : NULL;
}

static void *attach(void *state, struct hg_worker *worker)
{
	struct hg_recorder *recorder = state;
	struct hg_recorder_part *part = hg_recorder_part_new(worker, &recorder->visits);

	for (size_t slot = 0; slot < HG_RECORDINGS && recorder->slots[slot].recording; slot++)
		hg_recorder_part_start(part, slot, recorder->slots[slot].recording, 0);
	return part;
}

/* On the admin thread, which may be carrying out orders by now. */
static void start_opened(void *state)
{
	struct hg_recorder *recorder = state;

	for (size_t slot = 0; slot < HG_RECORDINGS; slot++)
		if (recorder->slots[slot].recording)
			hg_recording_start(recorder->slots[slot].recording);
}

static void start(void *state)
{
	hg_thread_call(((struct hg_recorder *)state)->gateway->admin, start_opened, state);
}

static void incident(void *state, struct hg_conn *conn, const char *why, bool by_rule)
{
	struct hg_recorder_part *part = state;

	if (by_rule || part->worker->sessions.generation->config.dump_on_warning)
		hg_flight_sink_incident(&part->flights, conn, why);
}

static void detach(void *part)
{
	hg_recorder_part_free(part);
}

const struct hg_service hg_record_service = { .open = open_recorder,
					      .attach = attach,
					      .start = start,
					      .reload = reload,
					      .incident = incident,
					      .hand_over = hand_over,
					      .detach = detach,
					      .close = close_recorder };
