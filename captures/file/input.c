#include "captures/file/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "decoders/wire.h"

enum { CHUNK_BYTES = 128 << 10, MAGIC_BYTES = 4, GZIP_WINDOW = 16 + MAX_WBITS };

struct hg_capture_input {
	int fd;
	bool is_file;
	off_t at, size; /* of a file */
	enum hg_capture_input_state state;
	const char *failure;

	struct hg_buf window;
	size_t skipped; /* of the window */

	/* NULL for plain bytes. Takes from `unread`, and returns how many bytes that gave. */
	size_t (*inflate)(struct hg_capture_input *input, uint8_t *out);
	struct hg_buf packed;
	struct hg_span unread; /* of packed */
	bool midway;           /* through a gzip member or a zstd frame */
	z_stream gzip;
	ZSTD_DCtx *zstd;
};

static void fail(struct hg_capture_input *input, const char *why)
{
	input->state = HG_INPUT_FAILED;
	input->failure = why;
}

static void read_chunk(struct hg_capture_input *input, struct hg_buf *into)
{
	uint8_t *room = hg_buf_reserve(into, CHUNK_BYTES);
	ssize_t n = input->is_file ? pread(input->fd, room, CHUNK_BYTES, input->at)
				   : read(input->fd, room, CHUNK_BYTES);

	if (n > 0) {
		into->len += n;
		input->at += n;
	} else if (!n) {
		input->state = input->midway ? HG_INPUT_CUT : HG_INPUT_ENDED;
	} else if (errno == EINTR) {
		input->state = HG_INPUT_INTERRUPTED;
	} else {
		fail(input, strerror(errno));
	}
}

static size_t inflate_gzip(struct hg_capture_input *input, uint8_t *out)
{
	z_stream *z = &input->gzip;

	z->next_in = input->unread.p;
	z->avail_in = input->unread.len;
	z->next_out = out;
	z->avail_out = CHUNK_BYTES;

	int result = inflate(z, Z_SYNC_FLUSH);

	input->unread = hg_span(z->next_in, z->avail_in);
	input->midway = result != Z_STREAM_END;
	if (result == Z_STREAM_END)
		inflateReset(z);
	else if (result != Z_OK && result != Z_BUF_ERROR)
		fail(input, "its gzip data is damaged");
	return CHUNK_BYTES - z->avail_out;
}

static size_t inflate_zstd(struct hg_capture_input *input, uint8_t *out)
{
	ZSTD_inBuffer from = { input->unread.p, input->unread.len, 0 };
	ZSTD_outBuffer to = { out, CHUNK_BYTES, 0 };
	size_t result = ZSTD_decompressStream(input->zstd, &to, &from);

	input->unread = hg_span_skip(input->unread, from.pos);
	input->midway = result;
	if (ZSTD_isError(result))
		fail(input, "its zstd data is damaged, or needs a window of over 128 MiB");
	return to.pos;
}

static void inflate_chunk(struct hg_capture_input *input)
{
	size_t n = 0;

	if (input->unread.len || input->midway)
		n = input->inflate(input, hg_buf_reserve(&input->window, CHUNK_BYTES));
	input->window.len += n;
	if (n || input->unread.len || input->state)
		return;
	input->packed.len = 0;
	read_chunk(input, &input->packed);
	input->unread = hg_buf_span(&input->packed);
}

struct hg_span hg_capture_input_peek(struct hg_capture_input *input, size_t n)
{
	while (input->window.len - input->skipped < n && !input->state) {
		if (input->skipped)
			hg_buf_drop(&input->window, input->skipped);
		input->skipped = 0;
		if (input->inflate)
			inflate_chunk(input);
		else
			read_chunk(input, &input->window);
	}
	return hg_span_skip(hg_buf_span(&input->window), input->skipped);
}

void hg_capture_input_skip(struct hg_capture_input *input, size_t n)
{
	input->skipped += n;
}

static void detect_compression(struct hg_capture_input *input)
{
	struct hg_span head = hg_capture_input_peek(input, MAGIC_BYTES);

	if (head.len < MAGIC_BYTES)
		return;

	uint32_t magic = hg_load_i32(head.p);

	if (!memcmp(head.p, "\x1f\x8b", 2)) {
		input->inflate = inflate_gzip;
		if (inflateInit2(&input->gzip, GZIP_WINDOW))
			abort();
	} else if (magic == ZSTD_MAGICNUMBER ||
		   (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
		input->inflate = inflate_zstd;
		input->zstd = ZSTD_createDCtx();
		if (!input->zstd)
			abort();
	} else {
		return;
	}
	input->packed = input->window;
	input->unread = head;
	input->window = (struct hg_buf){ 0 };
}

static struct hg_capture_input *input_new(int fd)
{
	struct hg_capture_input *input = HG_NEW(struct hg_capture_input);
	struct stat status;

	input->fd = fd;
	input->is_file = !fstat(fd, &status) && S_ISREG(status.st_mode);
	if (input->is_file) {
		input->at = lseek(fd, 0, SEEK_CUR);
		input->size = status.st_size;
	}
	detect_compression(input);
	return input;
}

struct hg_capture_input *hg_capture_input_open(const char *path, struct hg_error *err)
{
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC)
				   : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);

	if (fd < 0) {
		hg_error_set(err, "%s", strerror(errno));
		return NULL;
	}
	if (isatty(fd)) {
		close(fd);
		hg_error_set(err, "it is a terminal; pipe a capture in, as from `tcpdump -U -w -`");
		return NULL;
	}
	return input_new(fd);
}

struct hg_capture_input *hg_capture_input_again(const struct hg_capture_input *input)
{
	/* Files are read with pread, so the descriptor is still at the start. */
	int fd = input->is_file ? fcntl(input->fd, F_DUPFD_CLOEXEC, 0) : -1;

	return fd < 0 ? NULL : input_new(fd);
}

void hg_capture_input_free(struct hg_capture_input *input)
{
	if (!input)
		return;
	if (input->inflate == inflate_gzip)
		inflateEnd(&input->gzip);
	ZSTD_freeDCtx(input->zstd);
	hg_buf_fini(&input->window);
	hg_buf_fini(&input->packed);
	close(input->fd);
	free(input);
}

enum hg_capture_input_state hg_capture_input_state(const struct hg_capture_input *input)
{
	return input->state;
}

const char *hg_capture_input_failure(const struct hg_capture_input *input)
{
	return input->failure;
}

double hg_capture_input_progress(const struct hg_capture_input *input)
{
	if (!input->is_file)
		return -1;
	return input->at < input->size ? (double)input->at / (double)input->size : 1;
}
