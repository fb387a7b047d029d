#include "records/index.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"

enum { BATCH_BYTES = 256 << 10, KEEP_BYTES = 1 << 20 };
enum { INJECTED = 1, SNAPSHOT = 2, TICK = 4, KEY = 8 };

/* A capture may hold any time, so times are capped to keep their sums from overflowing. */
#define LATEST_US (INT64_MAX / 4)

/* An entry is this header, the rule, the frame or the body, the edited frame, and its size again, so that a
 * reader can walk backwards. */
struct head {
	int64_t time_us, due_us;
	uint64_t conn;
	uint32_t stream, rule_bytes, body_bytes, out_bytes;
	uint8_t kind, dir, verdict, marks;
	uint32_t size;
};

struct hg_record_index {
	int fd;
	char *folder;
	uint8_t *map;
	uint64_t max_bytes;
	struct hg_index_key *keys;
	struct hg_index_finding *findings;
	int64_t *marks_us;
	uint64_t schemas[HG_INDEX_SCHEMAS];

	/* Only the writing thread uses these. */
	struct hg_index_view draft;
	struct hg_buf batch;
	bool is_in_key;
	uint64_t key_begin;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct hg_index_view published;
};

static bool open_file(struct hg_record_index *index)
{
	char *path = hg_format("%s/hygate-replay-XXXXXX", index->folder);

	index->fd = mkostemp(path, O_CLOEXEC);
	if (index->fd >= 0) {
		unlink(path);
		index->map = mmap(NULL, index->max_bytes, PROT_READ, MAP_SHARED, index->fd, 0);
	}
	free(path);
	return index->map != MAP_FAILED;
}

struct hg_record_index *hg_record_index_new(uint64_t max_bytes, struct hg_error *err)
{
	struct hg_record_index *index = HG_NEW(struct hg_record_index);

	index->folder = hg_strdup(hg_temporary_folder());
	index->map = MAP_FAILED;
	index->max_bytes = HG_MIN(max_bytes, SIZE_MAX / 4);
	index->keys = hg_alloc(HG_INDEX_KEYS, sizeof *index->keys);
	index->findings = hg_alloc(HG_INDEX_FINDINGS, sizeof *index->findings);
	index->marks_us = hg_alloc(HG_INDEX_FINDINGS, sizeof *index->marks_us);
	index->published = index->draft = (struct hg_index_view){ .keys = index->keys,
								  .key_count = 1,
								  .findings = index->findings,
								  .marks_us = index->marks_us,
								  .schemas = index->schemas };
	pthread_mutex_init(&index->lock, NULL);
	pthread_cond_init(&index->changed, NULL);
	if (open_file(index))
		return index;
	hg_error_set(err, "cannot make a temporary file in %s: %s; set TMPDIR to another folder",
		     index->folder, strerror(errno));
	hg_record_index_free(index);
	return NULL;
}

void hg_record_index_free(struct hg_record_index *index)
{
	if (index->map != MAP_FAILED)
		munmap(index->map, index->max_bytes);
	if (index->fd >= 0)
		close(index->fd);
	for (size_t i = 0; i < index->draft.finding_count; i++) {
		free(index->findings[i].name);
		free(index->findings[i].finding.text);
	}
	pthread_mutex_destroy(&index->lock);
	pthread_cond_destroy(&index->changed);
	hg_buf_fini(&index->batch);
	free(index->keys);
	free(index->findings);
	free(index->marks_us);
	free(index->folder);
	free(index);
}

static bool is_full(const struct hg_record_index *index)
{
	return index->draft.warning.text[0];
}

static bool write_batch(struct hg_record_index *index)
{
	struct hg_span rest = hg_buf_span(&index->batch);

	while (rest.len) {
		ssize_t written = write(index->fd, rest.p, rest.len);

		if (written < 0 && errno != EINTR)
			break;
		rest = hg_span_skip(rest, HG_MAX(written, 0));
	}
	if (rest.len)
		hg_error_set(&index->draft.warning,
			     "the replay ends early: cannot write in %s: %s; set TMPDIR to another folder",
			     index->folder, strerror(errno));
	hg_buf_clear(&index->batch, KEEP_BYTES);
	return !rest.len;
}

bool hg_record_index_publish(struct hg_record_index *index, double progress)
{
	bool is_written = write_batch(index);

	index->draft.progress = progress;
	pthread_mutex_lock(&index->lock);
	if (is_written && lseek(index->fd, 0, SEEK_CUR) == (off_t)index->draft.end)
		index->published = index->draft;
	index->published.warning = index->draft.warning;
	index->published.note = index->draft.note;
	index->published.is_finished = index->draft.is_finished;
	pthread_cond_signal(&index->changed);
	pthread_mutex_unlock(&index->lock);
	return !is_full(index);
}

void hg_record_index_finish(struct hg_record_index *index, const char *note)
{
	hg_error_set(&index->draft.note, "%s", note);
	index->draft.is_finished = true;
	hg_record_index_publish(index, 1);
}

void hg_record_index_add(struct hg_record_index *index, const struct hg_record *record, bool is_tick)
{
	struct hg_index_view *draft = &index->draft;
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
			 (is_tick ? TICK : 0) | (index->is_in_key ? KEY : 0),
		.size = sizeof head + record->rule.len + body.len + record->out.len + sizeof head.size,
	};

	if (!is_full(index) && draft->end + head.size > index->max_bytes)
		hg_error_set(&draft->warning,
			     "the replay ends early: it holds at most %llu MiB; cut the capture into parts",
			     (unsigned long long)(index->max_bytes >> 20));
	if (is_full(index))
		return;
	if (record->kind == HG_RECORD_SCHEMA && draft->schema_count < HG_INDEX_SCHEMAS)
		index->schemas[draft->schema_count++] = draft->end;
	hg_buf_add(&index->batch, hg_span(&head, sizeof head));
	hg_buf_add(&index->batch, record->rule);
	hg_buf_add(&index->batch, body);
	hg_buf_add(&index->batch, record->out);
	hg_buf_add(&index->batch, hg_span(&head.size, sizeof head.size));
	if (!draft->end)
		draft->first_us = head.due_us;
	draft->last_us = head.due_us;
	draft->end += head.size;
	if (index->batch.len >= BATCH_BYTES)
		hg_record_index_publish(index, draft->progress);
}

void hg_record_index_add_finding(struct hg_record_index *index, const struct hg_conn *conn,
				 const struct hg_finding *finding)
{
	size_t at = index->draft.finding_count;

	if (at == HG_INDEX_FINDINGS || is_full(index))
		return;
	index->findings[at] =
		(struct hg_index_finding){ index->draft.end, conn->id, hg_strdup(conn->name), *finding };
	index->findings[at].finding.text = hg_strdup(finding->text);
	index->marks_us[at] = index->draft.last_us;
	index->draft.finding_count++;
}

void hg_record_index_begin_key(struct hg_record_index *index)
{
	index->is_in_key = true;
	index->key_begin = index->draft.end;
}

uint64_t hg_record_index_end_key(struct hg_record_index *index)
{
	struct hg_index_view *draft = &index->draft;

	index->is_in_key = false;
	if (draft->key_count < HG_INDEX_KEYS && !is_full(index))
		index->keys[draft->key_count++] =
			(struct hg_index_key){ index->key_begin, draft->end, draft->last_us };
	return draft->end - index->key_begin;
}

void hg_record_index_view(struct hg_record_index *index, struct hg_index_view *out)
{
	pthread_mutex_lock(&index->lock);
	*out = index->published;
	pthread_mutex_unlock(&index->lock);
}

bool hg_record_index_await(struct hg_record_index *index)
{
	pthread_mutex_lock(&index->lock);
	while (!index->published.end && !index->published.is_finished)
		pthread_cond_wait(&index->changed, &index->lock);

	bool has_entry = index->published.end;

	pthread_mutex_unlock(&index->lock);
	return has_entry;
}

struct hg_index_entry hg_record_index_at(const struct hg_record_index *index, uint64_t begin)
{
	const uint8_t *rule = index->map + begin + sizeof(struct head);
	struct head head;

	memcpy(&head, index->map + begin, sizeof head);

	struct hg_span body = hg_span(rule + head.rule_bytes, head.body_bytes);

	return (struct hg_index_entry){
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

struct hg_index_entry hg_record_index_before(const struct hg_record_index *index, uint64_t end)
{
	uint32_t size;

	memcpy(&size, index->map + end - sizeof size, sizeof size);
	return hg_record_index_at(index, end - size);
}
