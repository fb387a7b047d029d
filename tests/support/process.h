/* Scratch files, and the real binary ($HYGATE) as a child process. Any failure here fails the test. */
#pragma once

#include <sys/types.h>

#include "base/buf.h"

/* A path in this program's scratch folder, which is removed at exit. Valid until then. */
const char *scratch_path(const char *name);
/* Writes the file, making its folders, and returns its path. */
const char *scratch_write(const char *name, const char *text);
const char *scratch_write_bytes(const char *name, struct hg_span bytes);

/* A child has HOME in the scratch folder, and is killed when the test program ends. A report of
 * ThreadSanitizer in any descendant is printed then, and fails the program. */
struct child {
	pid_t pid;  /* 0 once it has ended */
	int status; /* its exit status then, or 128 + the signal */
	const char *out_path, *log_path;
	struct hg_buf out, log;
};

/* Arguments that follow the binary's name. */
#define ARGS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* input is its standard input, or NULL for none. */
void child_start(struct child *child, const char *const *args, const char *input);
/* Another program, by its path or from PATH. */
void child_start_program(struct child *child, const char *program, const char *const *args,
			 const char *input);
/* Does not wait. */
bool child_has_ended(struct child *child);
/* Waits up to 60 s and returns the status. A sanitizer's report in its log fails the test. */
int child_wait(struct child *child);
/* What it has written so far. Valid until the next call. */
const char *child_out(struct child *child);
const char *child_log(struct child *child);
/* Kills it if it still runs. */
void child_fini(struct child *child);

/* Runs the binary to its end. The result is valid until the next call. */
struct outcome {
	int status;
	const char *out, *log;
};

struct outcome run_hygate(const char *const *args, const char *input);
