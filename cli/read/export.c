/* A connection's player, and the names to replace, are only known once the capture has been read. So the
 * records go to a temporary index first, and from there to the file. */
#include "cli/read/export.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "cli/common/capture_time.h"
#include "cli/common/reading.h"
#include "records/anonymizer.h"
#include "records/cut.h"
#include "records/people.h"

/* A connection that goes into the file. */
struct chosen {
	uint64_t number, log_conn;
	const struct hg_schema *schema;
};

struct job {
	const struct hg_args *args;
	const char *path;
	struct hg_capture_time from;
	struct hg_record_index *index;
	struct hg_cut *cut;
	struct hg_aliases *aliases; /* NULL without --anonymize */
	struct hg_table chosen;     /* by number; one for each connection of the capture at most */
	bool *has_matched;          /* for each flag given */
	uint64_t packets, connections;
};

bool hg_export_is_wanted(const struct hg_args *args)
{
	return hg_args_get(args, "write") || hg_args_get(args, "from") || hg_args_get(args, "player") ||
	       hg_args_get(args, "anonymize");
}

static void learn(void *user, const struct hg_packet *packet)
{
	hg_people_learn(user, packet);
}

static void learn_at_end(void *aliases, struct hg_conn *conn)
{
	hg_people_learn_departed(aliases, conn);
}

static void setup_learning(void *aliases, struct hg_inspector *inspector)
{
	hg_chain_register(hg_inspector_chain(inspector), &(struct hg_adapter){ .watch = learn,
									       .closed = learn_at_end,
									       .rank = HG_RANK_RECORDS - 1,
									       .inbound = true,
									       .outbound = true,
									       .snapshots = true,
									       .user = aliases });
}

/* A missing file is reported by the reading. */
static bool has_pipe(const struct hg_args *args)
{
	struct stat file;

	for (size_t i = 0; i < args->word_count; i++)
		if (!strcmp(args->words[i], "-") ||
		    (!stat(args->words[i], &file) && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode)))
			return true;
	return false;
}

/* A nameplate may name a player who only joins after --at, so files are first read to their end. */
static void learn_ahead(const struct job *job, const struct hg_catalog *catalog,
			const struct hg_schema *assumed)
{
	struct hg_args whole = *job->args;
	struct hg_problems notes = { 0 };

	if (!whole.word_count || !hg_args_get(&whole, "at"))
		return;
	for (size_t i = 0; i < whole.word_count; i++)
		if (access(whole.words[i], R_OK))
			return;
	whole.flags = NULL;
	whole.flag_count = 0;
	for (size_t i = 0; i < job->args->flag_count; i++)
		if (strcmp(job->args->flags[i].flag->name, "at") != 0)
			HG_APPEND(whole.flags, whole.flag_count, job->args->flags[i]);
	hg_read_capture(&whole, catalog, assumed,
			&(struct hg_reading_hooks){ .setup = setup_learning,
						    .needs_store = true,
						    .notes = &notes,
						    .user = job->aliases });
	hg_problems_fini(&notes);
	free(whole.flags);
}

static void setup(void *user, struct hg_inspector *inspector)
{
	struct job *job = user;

	job->cut = hg_cut_new(job->index, inspector);
	if (job->aliases)
		setup_learning(job->aliases, inspector);
}

static void began(void *user, int64_t start_us)
{
	struct job *job = user;

	if (job->from.kind != HG_TIME_END)
		hg_cut_start_at(job->cut, hg_capture_time_resolve(&job->from, start_us));
}

static void gap(void *user, const struct hg_conn *conn, const struct hg_record *record)
{
	hg_cut_gap(((struct job *)user)->cut, conn, record);
}

static void exhausted(void *user)
{
	struct job *job = user;

	if (job->cut)
		hg_cut_free(job->cut);
	job->cut = NULL;
}

static bool is_player_flag(const struct hg_given *given)
{
	return !strcmp(given->flag->name, "player");
}

/* Also notes which of the --player flags name the connection. */
static bool choose(struct job *job, const struct hg_conn *conn)
{
	const struct hg_args *args = job->args;
	bool is_named = false;

	for (size_t i = 0; i < args->flag_count; i++)
		if (is_player_flag(&args->flags[i]) && !strcasecmp(args->flags[i].value, conn->name))
			is_named = job->has_matched[i] = true;
	return is_named || !hg_args_get(args, "player");
}

static void ended(void *user, uint64_t number, const struct hg_flow *flow, struct hg_conn *conn)
{
	struct job *job = user;

	if (conn && job->aliases)
		hg_aliases_learn(job->aliases, HG_ALIAS_NAME, hg_span_of(conn->name));
	if (!conn || !choose(job, conn))
		return;

	struct chosen *chosen = HG_NEW(struct chosen);

	*chosen = (struct chosen){ number, flow->log_conn ? flow->log_conn : number, conn->schema };
	hg_table_put(&job->chosen, hg_span(&chosen->number, sizeof number), chosen);
}

static void copy_records(struct job *job, uint64_t end, FILE *file)
{
	struct hg_anonymizer *anonymizer = job->aliases ? hg_anonymizer_new(job->aliases) : NULL;
	struct hg_buf blocks = { 0 };

	hg_record_stream_begin(&blocks);
	for (uint64_t at = 0; at < end && !ferror(file);) {
		struct hg_index_entry entry = hg_record_index_at(job->index, at);
		struct hg_record *record = &entry.record;
		const struct chosen *chosen =
			hg_table_get(&job->chosen, hg_span(&record->conn, sizeof record->conn));

		at = entry.end;
		if ((record->conn && !chosen) ||
		    (anonymizer && !hg_anonymize(anonymizer, chosen ? chosen->schema : NULL, record)))
			continue;
		job->packets += record->kind == HG_RECORD_PACKET && !record->snapshot;
		job->connections += record->kind == HG_RECORD_OPEN;
		record->conn = chosen ? chosen->log_conn : 0;
		hg_record_append(&blocks, record);
		fwrite(blocks.p, 1, blocks.len, file);
		blocks.len = 0;
	}
	hg_buf_fini(&blocks);
	if (anonymizer)
		hg_anonymizer_free(anonymizer);
}

static bool fill_file(struct job *job, uint64_t end, int fd, struct hg_error *err)
{
	FILE *file = fdopen(fd, "w");

	if (!file) {
		close(fd);
		return hg_fail(err, "cannot write %s: %s", job->path, strerror(errno));
	}
	signal(SIGXFSZ, SIG_IGN);
	copy_records(job, end, file);

	bool has_failed = ferror(file);

	if (fclose(file) || has_failed)
		return hg_fail(err, "cannot write %s: %s", job->path, strerror(errno));
	if (job->aliases && hg_aliases_overflowed(job->aliases))
		return hg_fail(err, "the capture has over %d names, uuids and addresses, too many to replace",
			       HG_ALIAS_COUNT);
	return job->connections ||
	       hg_fail(err, "no packet was chosen: --from must be before --at and the capture's end, and "
			    "--player must be connected then");
}

static bool write_file(struct job *job, struct hg_error *err)
{
	const struct hg_args *args = job->args;
	struct hg_index_view view;

	hg_record_index_publish(job->index, 1);
	hg_record_index_view(job->index, &view);
	if (hg_reading_was_interrupted() && !hg_args_get(job->args, "interface"))
		return hg_fail(err, "interrupted, so %s was not written", job->path);
	if (view.warning.text[0])
		return hg_fail(err, "%s was not written: %s", job->path, view.warning.text);
	for (size_t i = 0; i < args->flag_count; i++)
		if (is_player_flag(&args->flags[i]) && !job->has_matched[i])
			return hg_fail(err, "no connection is of a player named \"%s\"; --stats lists them",
				       args->flags[i].value);

	int fd = open(job->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return hg_fail(err, "cannot create %s: %s", job->path, strerror(errno));
	if (fill_file(job, view.end, fd, err))
		return true;
	unlink(job->path);
	return false;
}

static int finished(void *user, int status)
{
	struct job *job = user;
	struct hg_error err;

	exhausted(job);
	if (status != HG_EXIT_OK)
		return status;
	if (!write_file(job, &err))
		return hg_failure(&err);
	printf("Wrote %llu packet%s to %s\n", (unsigned long long)job->packets, job->packets == 1 ? "" : "s",
	       job->path);
	return HG_EXIT_OK;
}

int hg_export(const struct hg_args *args, const struct hg_catalog *catalog, const struct hg_schema *assumed)
{
	static const char *const own[] = { "write", "from", "player", "anonymize", NULL };
	struct job job = { .args = args, .path = hg_args_get(args, "write") };
	const char *from = hg_args_get(args, "from"), *foreign = hg_reading_foreign_flag(args, own);
	struct hg_error err;
	struct stat existing;

	if (!job.path || !strcmp(job.path, "-"))
		return hg_bad_usage(args,
				    "give -w a file to write; --from, --player and --anonymize need it");
	if (foreign)
		return hg_bad_usage(args, "--%s does not go with -w; --from, --at and --player choose a part",
				    foreign);
	if (from && !hg_capture_time_parse(from, &job.from))
		return hg_bad_usage(
			args, "--from takes a time such as 14:03:22.5, Unix seconds, or +90s, not \"%s\"",
			from);
	if (hg_args_get(args, "anonymize") && hg_args_get(args, "at") && has_pipe(args))
		return hg_bad_usage(
			args, "--anonymize with --at reads the capture twice, to learn the names of those "
			      "who join later; save the pipe's output to a file, and give that");
	if (!lstat(job.path, &existing)) {
		hg_error_set(&err, "%s exists, and -w never overwrites a file", job.path);
		return hg_failure(&err);
	}
	job.index = hg_record_index_new(HG_INDEX_BYTES, &err);
	if (!job.index)
		return hg_failure(&err);
	job.has_matched = hg_alloc(args->flag_count, sizeof *job.has_matched);
	if (hg_args_get(args, "anonymize")) {
		job.aliases = hg_aliases_new();
		learn_ahead(&job, catalog, assumed);
	}

	struct hg_reading_hooks hooks = { .setup = setup,
					  .began = began,
					  .gap = gap,
					  .exhausted = exhausted,
					  .ended = ended,
					  .finished = finished,
					  .needs_store = true,
					  .user = &job };
	int status = hg_read_capture(args, catalog, assumed, &hooks);
	size_t cursor = 0;

	for (void *one; (one = hg_table_next(&job.chosen, &cursor));)
		free(one);
	hg_table_fini(&job.chosen);
	free(job.has_matched);
	if (job.aliases)
		hg_aliases_free(job.aliases);
	hg_record_index_free(job.index);
	return status;
}
