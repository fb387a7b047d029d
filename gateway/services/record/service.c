/* The recorder: the recordings in progress, and the errands that take a request to the workers. */
#include <inttypes.h>
#include <unistd.h>

#include "base/alloc.h"
#include "gateway/service.h"
#include "gateway/services/record/recorder.h"
#include "gateway/services/record/tap.h"

struct hg_recorder {
	struct hg_gateway *gateway;
	struct hg_disk disk;
	struct hg_flights flights;
	struct hg_record_folder folder;
	struct recording {
		struct hg_tape *tape; /* NULL if the slot is free */
		uint64_t conn_id;
	} recordings[HG_RECORDINGS];
};

struct errand {
	struct hg_record_tap *tap;
	size_t slot;
	struct recording recording;
	struct hg_buf records;
	bool found;
};

static void send_round(const struct hg_recorder *recorder, hg_job_fn *job, struct errand *errand)
{
	for (size_t i = 0; i < recorder->gateway->worker_count; i++) {
		errand->tap = hg_service_part(&recorder->gateway->workers[i], &hg_record_service);
		hg_thread_call(recorder->gateway->workers[i].thread, job, errand);
	}
}

static void start_there(void *arg)
{
	struct errand *errand = arg;

	errand->found |= hg_record_tap_start(errand->tap, errand->slot, errand->recording.tape,
					     errand->recording.conn_id);
}

static void stop_there(void *arg)
{
	struct errand *errand = arg;

	hg_record_tap_stop(errand->tap, errand->slot);
}

static void copy_there(void *arg)
{
	struct errand *errand = arg;

	errand->found |= hg_record_tap_copy(errand->tap, errand->recording.conn_id, &errand->records);
}

static void vacate(struct recording *recording)
{
	if (recording->tape)
		hg_tape_free(recording->tape);
	*recording = (struct recording){ 0 };
}

/* Frees the slots of those whose connection has ended. */
static void reap(struct hg_recorder *recorder)
{
	for (size_t slot = 0; slot < HG_RECORDINGS; slot++)
		if (recorder->recordings[slot].tape &&
		    hg_tape_status(recorder->recordings[slot].tape).has_ended)
			vacate(&recorder->recordings[slot]);
}

static bool start_at(struct hg_recorder *recorder, uint64_t conn_id, const char *path, struct hg_error *err)
{
	struct errand errand = { .recording.conn_id = conn_id };

	reap(recorder);
	while (errand.slot < HG_RECORDINGS && recorder->recordings[errand.slot].tape)
		errand.slot++;
	if (errand.slot == HG_RECORDINGS)
		return hg_fail(err, "%d recordings are in progress, which is the most; stop one",
			       HG_RECORDINGS);
	errand.recording.tape =
		hg_tape_new(&recorder->disk, &recorder->gateway->generation->config, path, false, err);
	if (!errand.recording.tape)
		return false;
	send_round(recorder, start_there, &errand);
	if (!errand.found) {
		vacate(&errand.recording);
		unlink(path);
		return hg_fail(err, "connection %" PRIu64 " has ended", conn_id);
	}
	recorder->recordings[errand.slot] = errand.recording;
	return true;
}

char *hg_recorder_start(struct hg_recorder *recorder, uint64_t conn_id, const char *path,
			struct hg_error *err)
{
	char *name =
		path ? hg_strdup(path) : hg_record_folder_name(&recorder->folder, "recording", conn_id, err);

	if (name && start_at(recorder, conn_id, name, err))
		return name;
	free(name);
	return NULL;
}

/* A path is any bytes, and JSON is not. */
static json_t *path_of(struct hg_tape *tape)
{
	const char *path = hg_tape_status(tape).path;

	return json_stringn(path, hg_utf8_valid_bytes(hg_span_of(path)));
}

json_t *hg_recorder_stop(struct hg_recorder *recorder, uint64_t conn_id)
{
	json_t *paths = json_array();

	reap(recorder);
	for (size_t slot = 0; slot < HG_RECORDINGS; slot++) {
		struct recording *recording = &recorder->recordings[slot];

		if (!recording->tape || (conn_id && recording->conn_id != conn_id))
			continue;
		send_round(recorder, stop_there, &(struct errand){ .slot = slot });
		json_array_append_new(paths, path_of(recording->tape));
		vacate(recording);
	}
	return paths;
}

static bool dump_at(struct hg_recorder *recorder, uint64_t conn_id, const char *path, struct hg_error *err)
{
	struct errand errand = { .recording.conn_id = conn_id };

	if (!recorder->flights.max_bytes)
		return hg_fail(err, "the flight recorder is off; set record.flight_megabytes");
	send_round(recorder, copy_there, &errand);
	if (!errand.found)
		return hg_fail(err, "connection %" PRIu64 " has ended, or its build is not known", conn_id);

	bool ok = hg_disk_save(&recorder->disk, path, hg_buf_span(&errand.records), err);

	hg_buf_fini(&errand.records);
	return ok;
}

char *hg_recorder_dump(struct hg_recorder *recorder, uint64_t conn_id, const char *path, struct hg_error *err)
{
	char *name = path ? hg_strdup(path) : hg_record_folder_name(&recorder->folder, "dump", conn_id, err);

	if (name && dump_at(recorder, conn_id, name, err))
		return name;
	free(name);
	return NULL;
}

json_t *hg_recorder_status(struct hg_recorder *recorder)
{
	json_t *rows = json_array();

	reap(recorder);
	for (size_t slot = 0; slot < HG_RECORDINGS; slot++) {
		const struct recording *recording = &recorder->recordings[slot];

		if (!recording->tape)
			continue;

		struct hg_tape_status status = hg_tape_status(recording->tape);
		json_t *conn =
			recording->conn_id ? json_integer((json_int_t)recording->conn_id) : json_null();

		json_array_append_new(rows, json_pack("{so so sI sI}", "path", path_of(recording->tape),
						      "conn", conn, "bytes", (json_int_t)status.bytes, "lost",
						      (json_int_t)status.lost));
	}
	return rows;
}

struct hg_recorder_figures hg_recorder_figures(struct hg_recorder *recorder)
{
	return (struct hg_recorder_figures){ recorder->disk.written_bytes, recorder->disk.lost_records,
					     recorder->disk.queued_bytes, recorder->flights.bytes };
}

static void close_recorder(void *state)
{
	struct hg_recorder *recorder = state;

	for (size_t slot = 0; slot < HG_RECORDINGS; slot++)
		vacate(&recorder->recordings[slot]);
	if (recorder->disk.thread)
		hg_thread_free(recorder->disk.thread);
	hg_record_folder_fini(&recorder->folder);
	free(recorder);
}

static void *open_recorder(struct hg_gateway *gateway, struct hg_error *err)
{
	const struct hg_config *config = gateway->startup;
	struct hg_recorder *recorder = HG_NEW(struct hg_recorder);

	recorder->gateway = gateway;
	recorder->flights.max_bytes = (size_t)config->flight_megabytes << 20;
	recorder->flights.window_ms = (uint64_t)config->flight_seconds * 1000;
	hg_record_folder_init(&recorder->folder, &recorder->disk, config);
	recorder->disk.thread = hg_thread_new("hygate-record", err);
	if (recorder->disk.thread && config->record_file) {
		recorder->recordings[0].tape =
			hg_tape_new(&recorder->disk, config, config->record_file, true, err);
		if (!recorder->recordings[0].tape)
			hg_error_prefix(err, "record.file");
	}
	if (recorder->disk.thread && (!config->record_file || recorder->recordings[0].tape))
		return recorder;
	close_recorder(recorder);
	return NULL;
}

static void *attach(void *state, struct hg_worker *worker)
{
	struct hg_recorder *recorder = state;
	struct hg_record_tap *tap = hg_record_tap_new(worker, &recorder->flights, &recorder->folder);

	if (recorder->recordings[0].tape)
		hg_record_tap_start(tap, 0, recorder->recordings[0].tape, 0);
	return tap;
}

static void start(void *state)
{
	struct hg_recorder *recorder = state;

	if (recorder->gateway->startup->record_file && recorder->recordings[0].tape)
		hg_tape_start(recorder->recordings[0].tape);
}

static void incident(void *tap, struct hg_conn *conn, const char *why, bool by_rule)
{
	hg_record_tap_incident(tap, conn, why, by_rule);
}

static void detach(void *tap)
{
	hg_record_tap_free(tap);
}

const struct hg_service hg_record_service = { .open = open_recorder,
					      .attach = attach,
					      .start = start,
					      .incident = incident,
					      .detach = detach,
					      .close = close_recorder };
