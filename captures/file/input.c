#include "captures/file/input.h"

#include <archive.h>
#include <errno.h>
#include <fcntl.h>
#include <lzma.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "captures/file/formats.h"

/* `xz -9` needs 65 MiB. The limit is the one that libarchive sets for lzip. It and libzstd allow lzma and
 * zstd 128 MiB, and the other formats have small blocks. */
enum { CHUNK_BYTES = 128 << 10, MAX_XZ_MIB = 512 };

struct hg_capture_input {
	int fd;
	bool is_file;
	off_t at, size; /* of a file */
	enum hg_capture_input_state state;
	struct hg_error failure;

	struct hg_buf window;
	size_t skipped; /* of the window */

	z_stream *gzip;          /* NULL unless the capture is gzip */
	lzma_stream *xz;         /* NULL unless it is xz */
	struct archive *archive; /* NULL unless it is compressed in another way */
	struct hg_buf packed;    /* read, and not yet given to one of these */
	enum hg_capture_input_state packed_state;
};

static enum hg_capture_input_state read_chunk(struct hg_capture_input *input, struct hg_buf *into)
{
	uint8_t *room = hg_buf_reserve(into, CHUNK_BYTES);
	ssize_t n = input->is_file ? pread(input->fd, room, CHUNK_BYTES, input->at)
				   : read(input->fd, room, CHUNK_BYTES);

	if (n >= 0) {
		into->len += n;
		input->at += n;
		return n ? HG_INPUT_OPEN : HG_INPUT_ENDED;
	}
	if (errno == EINTR)
		return HG_INPUT_INTERRUPTED;
	hg_error_set(&input->failure, "%s", strerror(errno));
	return HG_INPUT_FAILED;
}

/* Returns how many bytes `packed` has until the next call, which is 0 at the end. */
static size_t take_packed(struct hg_capture_input *input)
{
	if (!input->packed.len && !input->packed_state)
		input->packed_state = read_chunk(input, &input->packed);

	size_t n = input->packed.len;

	input->packed.len = 0;
	return n;
}

static la_ssize_t give_packed(struct archive *archive, void *user, const void **bytes)
{
	struct hg_capture_input *input = user;
	size_t n = take_packed(input);

	(void)archive;
	*bytes = input->packed.p;
	return (la_ssize_t)n;
}

/* The library has come to the end, or has failed. A failure after the last byte means that more was due. */
static void end_unpacking(struct hg_capture_input *input, bool failed, const char *why)
{
	if (input->packed_state) {
		input->state =
			failed && input->packed_state == HG_INPUT_ENDED ? HG_INPUT_CUT : input->packed_state;
		return;
	}
	input->state = failed ? HG_INPUT_FAILED : HG_INPUT_ENDED;
	hg_error_set(&input->failure, "its compressed data is damaged: %s", why ? why : "no cause given");
}

/* gzip is left to zlib, because libarchive discards what it has unpacked before a cut, and checks no CRC. */
static void inflate_chunk(struct hg_capture_input *input)
{
	z_stream *z = input->gzip;

	if (!z->avail_in) {
		z->avail_in = (uInt)take_packed(input);
		z->next_in = input->packed.p;
	}
	/* Zeros may pad the file after a member. */
	while (!z->total_in && z->avail_in && !*z->next_in) {
		z->next_in++;
		if (!--z->avail_in)
			return;
	}
	z->next_out = hg_buf_reserve(&input->window, CHUNK_BYTES);
	z->avail_out = CHUNK_BYTES;

	int result = inflate(z, Z_NO_FLUSH);

	input->window.len += CHUNK_BYTES - z->avail_out;
	if (result == Z_STREAM_END)
		inflateReset(z);
	else if (result != Z_OK)
		end_unpacking(input, z->total_in || z->avail_in, z->msg);
}

/* xz is left to liblzma, because libarchive lets a file ask for a dictionary of any size. */
static void unxz_chunk(struct hg_capture_input *input)
{
	lzma_stream *z = input->xz;

	if (!z->avail_in) {
		z->avail_in = take_packed(input);
		z->next_in = input->packed.p;
	}
	z->next_out = hg_buf_reserve(&input->window, CHUNK_BYTES);
	z->avail_out = CHUNK_BYTES;

	lzma_ret result = lzma_code(z, input->packed_state ? LZMA_FINISH : LZMA_RUN);

	input->window.len += CHUNK_BYTES - z->avail_out;
	if (result == LZMA_MEMLIMIT_ERROR) {
		input->state = HG_INPUT_FAILED;
		hg_error_set(&input->failure,
			     "unpacking it takes over %d MiB of memory; pipe it in with `xzcat FILE | hygate "
			     "read -`",
			     MAX_XZ_MIB);
	} else if (result != LZMA_OK) {
		end_unpacking(input, result != LZMA_STREAM_END, "xz cannot decode it");
	}
}

static void unpack_chunk(struct hg_capture_input *input)
{
	const void *bytes;
	size_t len;
	la_int64_t offset;
	int result = archive_read_data_block(input->archive, &bytes, &len, &offset);

	if (result == ARCHIVE_OK)
		hg_buf_add(&input->window, hg_span(bytes, len));
	else
		end_unpacking(input, result != ARCHIVE_EOF, archive_error_string(input->archive));
}

struct hg_span hg_capture_input_peek(struct hg_capture_input *input, size_t n)
{
	while (input->window.len - input->skipped < n && !input->state) {
		if (input->skipped)
			hg_buf_drop(&input->window, input->skipped);
		input->skipped = 0;
		if (input->gzip)
			inflate_chunk(input);
		else if (input->xz)
			unxz_chunk(input);
		else if (input->archive)
			unpack_chunk(input);
		else
			input->state = read_chunk(input, &input->window);
	}
	return hg_span_skip(hg_buf_span(&input->window), input->skipped);
}

void hg_capture_input_skip(struct hg_capture_input *input, size_t n)
{
	input->skipped += n;
}

/* A filter that libarchive was built without would start a program. It warns of that only once the filter is
 * enabled, so each is tried on a spare reader. */
static void enable_filters(struct archive *archive)
{
	static int (*const filters[])(struct archive *) = {
		archive_read_support_filter_bzip2, archive_read_support_filter_lzma,
		archive_read_support_filter_lzip,  archive_read_support_filter_lz4,
		archive_read_support_filter_zstd,  archive_read_support_filter_compress,
	};
	struct archive *spare = archive_read_new();

	if (!archive || !spare)
		abort();
	for (size_t i = 0; i < HG_COUNT(filters); i++)
		if (filters[i](spare) == ARCHIVE_OK)
			filters[i](archive);
	archive_read_free(spare);
}

static void start_unpacking(struct hg_capture_input *input)
{
	input->packed = input->window;
	input->window = (struct hg_buf){ 0 };
	if (!memcmp(input->packed.p, "\x1f\x8b", 2)) {
		input->gzip = HG_NEW(z_stream);
		if (inflateInit2(input->gzip, 16 + MAX_WBITS) != Z_OK)
			abort();
		return;
	}
	if (!memcmp(input->packed.p,
		    "\xfd"
		    "7zXZ\0",
		    6)) {
		input->xz = HG_NEW(lzma_stream);
		if (lzma_stream_decoder(input->xz, (uint64_t)MAX_XZ_MIB << 20, LZMA_CONCATENATED) != LZMA_OK)
			abort();
		return;
	}

	struct archive *archive = input->archive = archive_read_new();
	struct archive_entry *entry;

	enable_filters(archive);
	archive_read_support_format_raw(archive);
	archive_read_support_format_empty(archive);

	int result = archive_read_open(archive, input, NULL, give_packed, NULL);

	/* Each layer would have a decoder with memory of its own. The count includes the source. */
	if (result == ARCHIVE_OK && archive_filter_count(archive) > 2) {
		input->state = HG_INPUT_FAILED;
		hg_error_set(&input->failure, "it is compressed more than once; unpack it first");
		return;
	}
	if (result == ARCHIVE_OK)
		result = archive_read_next_header(archive, &entry);
	if (result != ARCHIVE_OK)
		end_unpacking(input, result != ARCHIVE_EOF, archive_error_string(input->archive));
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
	/* libarchive reads ahead, which would hold up a live capture. */
	if (!hg_format_of(hg_capture_input_peek(input, HG_FORMAT_MARK_BYTES)) && !input->state)
		start_unpacking(input);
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
	if (input->gzip)
		inflateEnd(input->gzip);
	free(input->gzip);
	if (input->xz)
		lzma_end(input->xz);
	free(input->xz);
	archive_read_free(input->archive);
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
	return input->failure.text;
}

double hg_capture_input_progress(const struct hg_capture_input *input)
{
	if (!input->is_file)
		return -1;
	return input->at < input->size ? (double)input->at / (double)input->size : 1;
}
