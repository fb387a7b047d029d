/* A capture on its way through the inspector, for the commands that read one. */
#pragma once

#include "captures/capture.h"
#include "cli/command.h"
#include "filters/tracker.h"

/* The flags that hg_read_capture() reads. */
const struct hg_flag *hg_reading_flags(void);
/* The first flag given that is neither one of those nor in `own`, which ends with NULL. NULL if there is
 * none. */
const char *hg_reading_foreign_flag(const struct hg_args *args, const char *const *own);

struct hg_reading_hooks {
	/* Registers the command's watchers. */
	void (*setup)(void *user, struct hg_inspector *inspector);
	/* Optional. The first flow has begun, at the time from which a moment such as +90s counts. */
	void (*began)(void *user, int64_t start_us);
	/* Optional. A flow has ended. conn is NULL unless it was the game's, and is freed after this. */
	void (*ended)(void *user, uint64_t number, const struct hg_flow *flow, struct hg_conn *conn);
	/* Optional. A recording has brought a schema, so the catalog has grown. */
	void (*rebind)(void *user, const struct hg_catalog *catalog, struct hg_problems *problems);
	/* Optional. Last of all, while a recording's schemas still last. Returns the exit status. */
	int (*finished)(void *user, int status);
	/* Optional. With needs_store: a new finding. */
	hg_finding_fn *found;
	/* Optional. A recording lacks records of this connection, or for NULL of any. */
	void (*gap)(void *user, const struct hg_conn *conn, const struct hg_record *gap);
	/* Optional. After each of the capture's records, with hg_capture_progress(); false ends the reading.
	 * It takes the place of Ctrl-C and of the progress on standard error. */
	bool (*go_on)(void *user, double progress);
	/* Optional. Nothing more is read; the flows that are still open end after this. */
	void (*exhausted)(void *user);
	/* Optional. Empty, and gets what was wrong with the capture, which is then not logged. */
	struct hg_problems *notes;
	bool needs_store;
	bool prints_packets; /* so that progress would get in their way on one terminal */
	void *user;
};

/* Reads the capture that the arguments name to its end, or until the output is closed or Ctrl-C comes.
 * assumed is the schema of --build, or NULL. Returns the exit status. */
int hg_read_capture(const struct hg_args *args, const struct hg_catalog *catalog,
		    const struct hg_schema *assumed, const struct hg_reading_hooks *hooks);

/* For the hook `ended`: whether --at has turned out to be outside the capture, so that there is no answer. */
bool hg_reading_missed_moment(const struct hg_conn *conn);

/* Whether Ctrl-C ended it. */
bool hg_reading_was_interrupted(void);

/* The capture's comment on the record that is being read, or nothing. */
struct hg_span hg_reading_comment(const struct hg_conn *conn);

/* For a connection of a recording, these add its number in the gateway's log: as a key, or in words after a
 * space. conn may be NULL. */
void hg_reading_add_log_conn(const struct hg_conn *conn, json_t *row);
void hg_reading_say_log_conn(const struct hg_conn *conn, struct hg_buf *out);
