#include "tui/replay/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"

enum { BATCH_BYTES = 256 << 10, KEEP_BYTES = 1 << 20 };
enum { INJECTED = 1, SNAPSHOT = 2, TICK = 4, KEY = 8 };

/* A file's times are anything, and sums of them must not overflow. */
#define LATEST_US (INT64_MAX / 4)

/* Then the rule, the frame or the body, what left, and the entry's size again, for walking back. */
struct head {
	int64_t time_us, due_us;
	uint64_t conn;
	uint32_t stream, rule_bytes, body_bytes, out_bytes;
	uint8_t kind, dir, verdict, marks;
	uint32_t size;
};

struct hg_spool {
	int fd;
	char *folder;
	uint8_t *map;
	uint64_t max_bytes;
	struct hg_spool_key *keys;
	struct hg_spool_finding *findings;
	int64_t *marks_us;
	uint64_t schemas[HG_SPOOL_SCHEMAS];

	/* The writer's. */
	struct hg_spool_index draft;
	struct hg_buf batch;
	bool is_in_key;
	uint64_t key_begin;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct hg_spool_index published;
};

static bool open_file(struct hg_spool *spool)
{
	char *path = hg_format("%s/hygate-replay-XXXXXX", spool->folder);

	spool->fd = mkostemp(path, O_CLOEXEC);
	if (spool->fd >= 0) {
		unlink(path);
		spool->map = mmap(NULL, spool->max_bytes, PROT_READ, MAP_SHARED, spool->fd, 0);
	}
	free(path);
	return spool->map != MAP_FAILED;
}

struct hg_spool *hg_spool_new(uint64_t max_bytes, struct hg_error *err)
{
	struct hg_spool *spool = HG_NEW(struct hg_spool);
	const char *folder = getenv("TMPDIR");

	/* /tmp is often memory. */
	spool->folder = hg_strdup(folder && *folder ? folder : "/var/tmp");
	spool->map = MAP_FAILED;
	spool->max_bytes = HG_MIN(max_bytes, SIZE_MAX / 4);
	spool->keys = hg_alloc(HG_SPOOL_KEYS, sizeof *spool->keys);
	spool->findings = hg_alloc(HG_SPOOL_FINDINGS, sizeof *spool->findings);
	spool->marks_us = hg_alloc(HG_SPOOL_FINDINGS, sizeof *spool->marks_us);
	spool->published = spool->draft = (struct hg_spool_index){ .keys = spool->keys,
								   .key_count = 1,
								   .findings = spool->findings,
								   .marks_us = spool->marks_us,
								   .schemas = spool->schemas };
	pthread_mutex_init(&spool->lock, NULL);
	pthread_cond_init(&spool->changed, NULL);
	if (open_file(spool))
		return spool;
	hg_error_set(err, "cannot make a temporary file in %s: %s; set TMPDIR to another folder",
		     spool->folder, strerror(errno));
	hg_spool_free(spool);
	return NULL;
}

void hg_spool_free(struct hg_spool *spool)
{
	if (spool->map != MAP_FAILED)
		munmap(spool->map, spool->max_bytes);
	if (spool->fd >= 0)
		close(spool->fd);
	for (size_t i = 0; i < spool->draft.finding_count; i++) {
		free(spool->findings[i].found.name);
		free(spool->findings[i].found.finding.text);
	}
	pthread_mutex_destroy(&spool->lock);
	pthread_cond_destroy(&spool->changed);
	hg_buf_fini(&spool->batch);
	free(spool->keys);
	free(spool->findings);
	free(spool->marks_us);
	free(spool->folder);
	free(spool);
}

static bool is_full(const struct hg_spool *spool)
{
	return spool->draft.warning.text[0];
}

static bool write_batch(struct hg_spool *spool)
{
	struct hg_span rest = hg_buf_span(&spool->batch);

	while (rest.len) {
		ssize_t written = write(spool->fd, rest.p, rest.len);

		if (written < 0 && errno != EINTR)
			break;
		rest = hg_span_skip(rest, HG_MAX(written, 0));
	}
	if (rest.len)
		hg_error_set(&spool->draft.warning,
			     "the replay ends early: cannot write in %s: %s; set TMPDIR to another folder",
			     spool->folder, strerror(errno));
	hg_buf_clear(&spool->batch, KEEP_BYTES);
	return !rest.len;
}

bool hg_spool_publish(struct hg_spool *spool, double progress)
{
	bool is_written = write_batch(spool);

	spool->draft.progress = progress;
	pthread_mutex_lock(&spool->lock);
	if (is_written && lseek(spool->fd, 0, SEEK_CUR) == (off_t)spool->draft.end)
		spool->published = spool->draft;
	spool->published.warning = spool->draft.warning;
	spool->published.note = spool->draft.note;
	spool->published.is_finished = spool->draft.is_finished;
	pthread_cond_signal(&spool->changed);
	pthread_mutex_unlock(&spool->lock);
	return !is_full(spool);
}

void hg_spool_finish(struct hg_spool *spool, const char *note)
{
	hg_error_set(&spool->draft.note, "%s", note);
	spool->draft.is_finished = true;
	hg_spool_publish(spool, 1);
}

void hg_spool_add(struct hg_spool *spool, const struct hg_record *record, bool is_tick)
{
	struct hg_spool_index *draft = &spool->draft;
	struct hg_span body = record->kind == HG_RECORD_PACKET ? record->frame : record->body;
	int64_t time_us = HG_MIN(HG_MAX(record->time_us, 0), LATEST_US);
	struct head head = {
		.time_us = time_us,
		.due_us = HG_MAX(draft->last_us, time_us),
		.conn = record->conn,
		.stream = record->stream,
		.rule_bytes = record->rule.len,
		.body_bytes = body.len,
		.out_bytes = record->out.len,
		.kind = record->kind,
		.dir = record->dir,
		.verdict = record->verdict,
		.marks = (record->injected ? INJECTED : 0) | (record->snapshot ? SNAPSHOT : 0) |
			 (is_tick ? TICK : 0) | (spool->is_in_key ? KEY : 0),
		.size = sizeof head + record->rule.len + body.len + record->out.len + sizeof head.size,
	};

	if (!is_full(spool) && draft->end + head.size > spool->max_bytes)
		hg_error_set(&draft->warning,
			     "the replay ends early: it holds at most %llu MiB; cut the capture into parts",
			     (unsigned long long)(spool->max_bytes >> 20));
	if (is_full(spool))
		return;
	if (record->kind == HG_RECORD_SCHEMA && draft->schema_count < HG_SPOOL_SCHEMAS)
		spool->schemas[draft->schema_count++] = draft->end;
	hg_buf_add(&spool->batch, hg_span(&head, sizeof head));
	hg_buf_add(&spool->batch, record->rule);
	hg_buf_add(&spool->batch, body);
	hg_buf_add(&spool->batch, record->out);
	hg_buf_add(&spool->batch, hg_span(&head.size, sizeof head.size));
	if (!draft->end)
		draft->first_us = head.due_us;
	draft->last_us = head.due_us;
	draft->end += head.size;
	if (spool->batch.len >= BATCH_BYTES)
		hg_spool_publish(spool, draft->progress);
}

void hg_spool_add_finding(struct hg_spool *spool, const struct hg_model_finding *finding)
{
	size_t place = spool->draft.finding_count;

	if (place == HG_SPOOL_FINDINGS || is_full(spool))
		return;
	spool->findings[place] = (struct hg_spool_finding){ spool->draft.end, *finding };
	spool->findings[place].found.name = hg_strdup(finding->name);
	spool->findings[place].found.finding.text = hg_strdup(finding->finding.text);
	spool->marks_us[place] = spool->draft.last_us;
	spool->draft.finding_count++;
}

void hg_spool_begin_key(struct hg_spool *spool)
{
	spool->is_in_key = true;
	spool->key_begin = spool->draft.end;
}

uint64_t hg_spool_end_key(struct hg_spool *spool)
{
	struct hg_spool_index *draft = &spool->draft;

	spool->is_in_key = false;
	if (draft->key_count < HG_SPOOL_KEYS && !is_full(spool))
		spool->keys[draft->key_count++] =
			(struct hg_spool_key){ spool->key_begin, draft->end, draft->last_us };
	return draft->end - spool->key_begin;
}

void hg_spool_look(struct hg_spool *spool, struct hg_spool_index *out)
{
	pthread_mutex_lock(&spool->lock);
	*out = spool->published;
	pthread_mutex_unlock(&spool->lock);
}

bool hg_spool_await(struct hg_spool *spool)
{
	pthread_mutex_lock(&spool->lock);
	while (!spool->published.end && !spool->published.is_finished)
		pthread_cond_wait(&spool->changed, &spool->lock);

	bool has_entry = spool->published.end;

	pthread_mutex_unlock(&spool->lock);
	return has_entry;
}

struct hg_spool_entry hg_spool_at(const struct hg_spool *spool, uint64_t begin)
{
	const uint8_t *rule = spool->map + begin + sizeof(struct head);
	struct head head;

	memcpy(&head, spool->map + begin, sizeof head);

	struct hg_span body = hg_span(rule + head.rule_bytes, head.body_bytes);

	return (struct hg_spool_entry){
		.record = { .kind = head.kind,
			    .conn = head.conn,
			    .time_us = head.time_us,
			    .body = body,
			    .dir = head.dir,
			    .stream = head.stream,
			    .verdict = head.verdict,
			    .injected = head.marks & INJECTED,
			    .snapshot = head.marks & SNAPSHOT,
			    .rule = hg_span(rule, head.rule_bytes),
			    .frame = body,
			    .out = hg_span(body.p + body.len, head.out_bytes) },
		.is_tick = head.marks & TICK,
		.is_key = head.marks & KEY,
		.due_us = head.due_us,
		.begin = begin,
		.end = begin + head.size,
	};
}

struct hg_spool_entry hg_spool_before(const struct hg_spool *spool, uint64_t end)
{
	uint32_t size;

	memcpy(&size, spool->map + end - sizeof size, sizeof size);
	return hg_spool_at(spool, end - size);
}
