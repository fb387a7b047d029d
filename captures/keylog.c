#include "captures/keylog.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/clock.h"

enum { MAX_MIB = 256, MAX_LINE_BYTES = 1024, CHUNK_BYTES = 64 << 10, POLL_MS = 200 };

struct hg_keyfile {
	const char *path;
	int fd;
	hg_secrets_fn *secrets;
	void *user;
	struct hg_buf text; /* between reads, the line that has no end yet */
	size_t total_bytes;
	bool names_a_secret;
	int64_t next_poll_ms;
	struct hg_error failure; /* after which it reads no more */
};

static bool starts_with(const struct hg_buf *text, const char *mark)
{
	return text->len >= strlen(mark) && !memcmp(text->p, mark, strlen(mark));
}

static void give_whole_lines(struct hg_keyfile *keylog)
{
	struct hg_buf *text = &keylog->text;
	size_t whole = 0;

	if (starts_with(text, "\xef\xbb\xbf"))
		hg_buf_drop(text, 3);
	for (size_t i = 0; i < text->len; i++)
		if (text->p[i] == '\r' || text->p[i] == '\n') {
			text->p[i] = '\n';
			whole = i + 1;
		}
	keylog->secrets(keylog->user, hg_span(text->p, whole));
	hg_buf_drop(text, text->len - whole > MAX_LINE_BYTES ? text->len : whole);
}

static bool read_chunk(struct hg_keyfile *keylog)
{
	struct hg_buf *text = &keylog->text;
	ssize_t n = read(keylog->fd, hg_buf_reserve(text, CHUNK_BYTES), CHUNK_BYTES);

	if (n <= 0)
		return n && hg_fail(&keylog->failure, "%s", strerror(errno));
	text->len += n;
	if (!keylog->total_bytes && (starts_with(text, "\xff\xfe") || starts_with(text, "\xfe\xff")))
		return hg_fail(&keylog->failure, "it is UTF-16; save it as UTF-8");
	keylog->total_bytes += n;
	keylog->names_a_secret |= hg_span_contains(hg_buf_span(text), hg_span_of("_SECRET"));
	give_whole_lines(keylog);
	return keylog->total_bytes <= (size_t)MAX_MIB << 20 ||
	       hg_fail(&keylog->failure, "it is over %d MiB; keep only the lines that the capture needs",
		       MAX_MIB);
}

static void read_on(struct hg_keyfile *keylog)
{
	size_t before = keylog->total_bytes;

	while (!*keylog->failure.text && read_chunk(keylog))
		;
	/* The last line may never get an end. If it does, it is given again. */
	if (keylog->total_bytes > before && keylog->text.len)
		keylog->secrets(keylog->user, hg_buf_span(&keylog->text));
}

struct hg_keyfile *hg_keyfile_open(const char *path, hg_secrets_fn *secrets, void *user, struct hg_error *err)
{
	struct hg_keyfile *keylog = HG_NEW(struct hg_keyfile);

	*keylog = (struct hg_keyfile){ .path = path, .secrets = secrets, .user = user };
	keylog->fd = open(path, O_RDONLY | O_CLOEXEC);
	if (keylog->fd < 0)
		hg_error_set(&keylog->failure, "%s; `hygate run --keylog FILE` writes one", strerror(errno));
	read_on(keylog);
	if (!*keylog->failure.text)
		return keylog;
	hg_error_set(err, "cannot read the key log %s: %s", path, keylog->failure.text);
	hg_keyfile_free(keylog);
	return NULL;
}

void hg_keyfile_free(struct hg_keyfile *keylog)
{
	if (!keylog)
		return;
	if (keylog->fd >= 0)
		close(keylog->fd);
	hg_buf_fini(&keylog->text);
	free(keylog);
}

void hg_keyfile_poll(struct hg_keyfile *keylog)
{
	int64_t now_ms = hg_clock_us(CLOCK_MONOTONIC_COARSE) / 1000;

	if (now_ms < keylog->next_poll_ms)
		return;
	keylog->next_poll_ms = now_ms + POLL_MS;
	read_on(keylog);
}

void hg_keyfile_finish(struct hg_keyfile *keylog, struct hg_problems *notes)
{
	read_on(keylog);
	if (*keylog->failure.text)
		hg_problem(notes, "cannot read all of the key log %s: %s", keylog->path,
			   keylog->failure.text);
}

void hg_keyfile_doubt(const struct hg_keyfile *keylog, struct hg_problems *notes)
{
	if (!keylog->names_a_secret)
		hg_problem(notes, "%s %s", keylog->path,
			   keylog->total_bytes ? "is no TLS 1.3 key log" : "is empty");
}
