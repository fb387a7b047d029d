#include "cli/read/compare.h"

#include <stdio.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/common/output.h"
#include "store/compare/compare.h"

struct job {
	const char *words[2];
	struct hg_conn *conns[2]; /* the latest of each player, while it is open */
	bool was_seen[2], has_moment, is_exhausted;
	json_t *rows; /* of the latest moment at which both were connected */
	struct hg_buf note;
};

static bool goes_by(const struct hg_conn *conn, const char *word)
{
	uint8_t uuid[HG_UUID_BYTES];
	int64_t number;

	if (word[0] == '#' && hg_text_to_int(word + 1, 1, INT64_MAX, &number))
		return conn->id == (uint64_t)number;
	return hg_uuid_parse(hg_span_of(word), uuid) ? !memcmp(uuid, conn->uuid, sizeof uuid)
						     : !strcasecmp(conn->name, word);
}

static void watch(void *user, const struct hg_packet *packet)
{
	struct job *job = user;
	struct hg_conn *conn = packet->conn;

	for (size_t i = 0; i < 2 && conn->schema; i++) {
		if ((!job->conns[i] || job->conns[i]->id < conn->id) && conn != job->conns[!i] &&
		    goes_by(conn, job->words[i])) {
			job->conns[i] = conn;
			job->was_seen[i] = true;
		}
	}
}

static void setup(void *user, struct hg_inspector *inspector)
{
	hg_chain_register(
		hg_inspector_chain(inspector),
		&(struct hg_adapter){ .watch = watch, .inbound = true, .outbound = true, .user = user });
}

static void exhausted(void *job)
{
	((struct job *)job)->is_exhausted = true;
}

static void compare(struct job *job)
{
	struct hg_compared both[2];

	for (size_t i = 0; i < 2; i++)
		both[i] = (struct hg_compared){ hg_tracker_catch_up(job->conns[i]), job->conns[i]->name, "",
						0 };
	both[0].now_us = both[1].now_us = HG_MAX(both[0].shadow->now_us, both[1].shadow->now_us);
	json_decref(job->rows);
	job->note.len = 0;
	job->rows = hg_compare_pair(both[0], both[1], &job->note);
}

static void ended(void *user, uint64_t number, const struct hg_flow *flow, struct hg_conn *conn)
{
	struct job *job = user;

	(void)number, (void)flow;
	for (size_t i = 0; i < 2 && conn; i++) {
		if (conn != job->conns[i])
			continue;
		if (job->conns[!i] && (job->is_exhausted || !job->has_moment))
			compare(job);
		job->conns[i] = NULL;
	}
}

static int print(struct job *job, bool as_json)
{
	struct hg_buf out = { 0 };
	struct hg_error err;
	json_t *row;
	size_t i;

	for (i = 0; i < 2; i++) {
		if (job->was_seen[i])
			continue;
		hg_error_set(&err, "no player \"%s\" is in the capture%s", job->words[i],
			     job->has_moment ? " up to the moment of --at" : "");
		return hg_failure(&err);
	}
	if (!job->rows)
		hg_buf_printf(&job->note,
			      "Nothing to compare: the two were not connected at the same moment.");
	json_array_foreach(job->rows, i, row) {
		if (as_json)
			hg_add_json(&out, json_incref(row));
		else
			hg_buf_printf(&out, "%-16s%s\n", json_string_value(json_object_get(row, "kind")),
				      json_string_value(json_object_get(row, "text")));
	}
	fputs(hg_buf_text(&out), stdout);
	if (job->note.len)
		fprintf(as_json ? stderr : stdout, "%s\n", hg_buf_text(&job->note));
	hg_buf_fini(&out);
	return HG_EXIT_OK;
}

int hg_read_compare(const struct hg_args *args, const struct hg_catalog *catalog,
		    const struct hg_schema *assumed)
{
	const char *foreign = hg_reading_foreign_flag(args, (const char *const[]){ "compare", "json", NULL });
	const char *both = hg_args_get(args, "compare"), *comma = strchr(both, ',');

	if (foreign)
		return hg_bad_usage(args, "give only one of --compare and --%s", foreign);
	if (!comma || strchr(comma + 1, ','))
		return hg_bad_usage(args, "--compare takes two players, such as Ann,Bob, not \"%s\"", both);

	char *first = hg_span_dup(hg_text_trim(hg_span(both, (size_t)(comma - both))));
	char *second = hg_span_dup(hg_text_trim(hg_span_of(comma + 1)));
	struct job job = { .words = { first, second }, .has_moment = hg_args_get(args, "at") };
	struct hg_reading_hooks hooks = {
		.setup = setup, .ended = ended, .exhausted = exhausted, .needs_store = true, .user = &job
	};
	int status = first[0] && second[0] && strcasecmp(first, second) != 0
			     ? hg_read_capture(args, catalog, assumed, &hooks)
			     : hg_bad_usage(args, "--compare takes two different players, not \"%s\"", both);

	if (status == HG_EXIT_OK)
		status = print(&job, hg_args_get(args, "json"));
	json_decref(job.rows);
	hg_buf_fini(&job.note);
	free(first);
	free(second);
	return status;
}
