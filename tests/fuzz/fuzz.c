#include "tests/fuzz/fuzz.h"

#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "tests/support/inspected.h"
#include "tests/support/process.h"

enum { SOURCE_BYTES = 4 << 20 };

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct hg_arena texts;
static struct hg_buf seed;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	(void)argc, (void)argv;
	setenv("CMOCKA_TEST_ABORT", "1", true);
	hg_log_set_level(HG_ERROR);
	if (getenv("HYGATE_SEEDS"))
		fuzz_make_seeds();
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct hg_span rest = hg_span(data, size), pieces[FUZZ_MAX_PIECES];
	uint8_t *blocks[FUZZ_MAX_PIECES];
	size_t count = 0;

	do {
		const uint8_t *end = memmem(rest.p, rest.len, FUZZ_SEPARATOR, strlen(FUZZ_SEPARATOR));
		struct hg_span piece = fuzz_take_span(&rest, end ? (size_t)(end - rest.p) : rest.len);

		fuzz_take_span(&rest, strlen(FUZZ_SEPARATOR));
		blocks[count] = memcpy(hg_alloc(HG_MAX(piece.len, 1), 1), piece.p, piece.len);
		pieces[count] = hg_span(blocks[count] + !piece.len, piece.len);
	} while (++count < FUZZ_MAX_PIECES && rest.len);
	fuzz_run(pieces, count);
	while (count)
		free(blocks[--count]);
	hg_arena_reset(&texts);
	return 0;
}

struct hg_span fuzz_take_span(struct hg_span *in, size_t bytes)
{
	struct hg_span taken = hg_span(in->p, HG_MIN(bytes, in->len));

	*in = hg_span_skip(*in, taken.len);
	return taken;
}

uint64_t fuzz_take(struct hg_span *in, size_t bytes)
{
	struct hg_span taken = fuzz_take_span(in, bytes);
	uint64_t number = 0;

	while (taken.len)
		number = number << 8 | taken.p[--taken.len];
	return number;
}

const char *fuzz_text(struct hg_span bytes)
{
	return hg_arena_dup(&texts, bytes);
}

const char *fuzz_folder(void)
{
	static const char *folder;

	if (!folder)
		folder = scratch_path(".");
	return folder;
}

/* Unlike hg_file_write(), it does not wait for the disk. */
static const char *write_file(const char *folder, const char *name, struct hg_span bytes)
{
	char path[1024];

	snprintf(path, sizeof path, "%s/%s", folder, name);
	unlink(path);

	FILE *file = fopen(path, "w");

	assert_non_null(file);
	assert_true(!bytes.len || fwrite(bytes.p, bytes.len, 1, file));
	assert_false(fclose(file));
	return fuzz_text(hg_span_of(path));
}

const char *fuzz_file(const char *name, struct hg_span bytes)
{
	return write_file(fuzz_folder(), name, bytes);
}

const struct hg_schema *fuzz_schema(uint64_t choice)
{
	return test_catalog()->schemas[choice % test_catalog()->count];
}

void seed_bytes(struct hg_span bytes)
{
	hg_buf_add(&seed, bytes);
}

void seed_number(uint64_t number, size_t bytes)
{
	for (; bytes--; number >>= 8)
		*hg_buf_extend(&seed, 1) = (uint8_t)number;
}

void seed_noise(size_t bytes)
{
	static struct hg_rng rng;

	while (bytes--)
		seed_number(hg_rng_next(&rng), 1);
}

void seed_text(const char *format, ...)
{
	char text[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof text, format, args);
	va_end(args);
	for (const char *c = text; *c; c++)
		seed_number(*c == '\'' ? '"' : *c, 1);
}

static struct hg_buf read_source(const char *path)
{
	struct hg_buf content = { 0 };
	struct hg_error err;

	if (!hg_file_read(path, SOURCE_BYTES, &content, &err))
		fail_msg("%s", err.text);
	return content;
}

void seed_file(const char *path)
{
	struct hg_buf content = read_source(path);

	seed_bytes(hg_buf_span(&content));
	hg_buf_fini(&content);
}

void seed_next_piece(void)
{
	seed_bytes(hg_span_of(FUZZ_SEPARATOR));
}

void seed_end(void)
{
	static unsigned count;
	char name[32];

	snprintf(name, sizeof name, "seed-%u", count++);
	write_file(getenv("HYGATE_SEEDS"), name, hg_buf_span(&seed));
	hg_buf_fini(&seed);
}

void seed_each_quoted(const char *pattern, const char *fence, void (*make)(struct hg_span quoted))
{
	glob_t found;

	assert_false(glob(pattern, 0, NULL, &found));
	for (size_t i = 0; i < found.gl_pathc; i++) {
		struct hg_buf content = read_source(found.gl_pathv[i]);
		const char *start = hg_buf_text(&content), *end;

		while ((start = strstr(start, fence)) && (end = strstr(start += strlen(fence), fence))) {
			make(hg_span(start, end - start));
			start = end + strlen(fence);
		}
		hg_buf_fini(&content);
	}
	globfree(&found);
}
