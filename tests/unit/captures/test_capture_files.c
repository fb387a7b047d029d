#include <fcntl.h>
#include <lzma.h>
#include <pcap/dlt.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "base/rng.h"
#include "captures/keylog.h"
#include "tests/support/captures/captured.h"
#include "tests/support/captures/pcapng_blocks.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

enum packing { PLAIN, GZIP, XZ, ZSTD, PACKINGS };

static struct hg_buf secrets;

static void keep_secrets(void *user, struct hg_span lines)
{
	(void)user;
	hg_buf_add(&secrets, lines);
}

/* Appends one gzip member, xz stream or zstd frame. */
static void pack(struct hg_buf *out, enum packing packing, const uint8_t *bytes, size_t len)
{
	size_t room = ZSTD_compressBound(len) + 100;
	uint8_t *to = hg_buf_reserve(out, room), *from = memcpy(malloc(len), bytes, len);
	z_stream z = { .next_in = from, .avail_in = len, .next_out = to, .avail_out = room };

	if (packing == GZIP) {
		assert_int_equal(deflateInit2(&z, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY),
				 Z_OK);
		assert_int_equal(deflate(&z, Z_FINISH), Z_STREAM_END);
		out->len += z.total_out;
		deflateEnd(&z);
	} else if (packing == XZ) {
		size_t written = 0;

		assert_int_equal(
			lzma_easy_buffer_encode(0, LZMA_CHECK_CRC32, NULL, from, len, to, &written, room),
			LZMA_OK);
		out->len += written;
	} else if (packing == ZSTD) {
		out->len += ZSTD_compress(to, room, from, len, 1);
	} else {
		hg_buf_add(out, hg_span(from, len));
	}
	free(from);
}

/* In two parts. */
static void pack_file(enum packing packing)
{
	struct hg_buf out = { 0 };
	size_t half = captured.file.len / 2;

	pack(&out, packing, captured.file.p, half);
	pack(&out, packing, captured.file.p + half, captured.file.len - half);
	hg_buf_fini(&captured.file);
	captured.file = out;
}

static void add_big_endian(const uint32_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		hg_buf_add(&captured.file, hg_span(&(uint32_t){ htonl(words[i]) }, 4));
}

#define ADD_BIG_ENDIAN(...)                                                                                  \
	add_big_endian((uint32_t[]){ __VA_ARGS__ }, HG_COUNT(((uint32_t[]){ __VA_ARGS__ })))

static void make_classic_pcap(void)
{
	captured_begin_raw();
	captured.file.len = 0;
	ADD_BIG_ENDIAN(0xa1b2c3d4, 2 << 16 | 4, 0, 0, 65535, 101);
	for (enum hg_dir dir = HG_INBOUND; dir <= HG_OUTBOUND; dir++) {
		const struct hg_buf *packet = captured_packet(dir, 0, 0, captured.sent[dir].len);

		ADD_BIG_ENDIAN(1700000000, 0, packet->len, packet->len);
		hg_buf_add(&captured.file, hg_buf_span(packet));
	}
}

TEST(both_formats_are_read_plain_or_compressed)
{
	for (enum packing packing = PLAIN; packing < PACKINGS; packing++) {
		make_classic_pcap();
		pack_file(packing);
		assert_captured_whole();

		captured_begin_raw();
		for (int i = 0; i < 300; i++)
			captured_visit();
		pack_file(packing);
		assert_captured_whole();
	}
}

TEST(a_pipe_gives_each_record_as_it_comes)
{
	int ends[2];

	make_classic_pcap();
	/* A read too many fails, where it would have waited. */
	assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
	assert_int_equal(dup2(ends[0], STDIN_FILENO), STDIN_FILENO);
	assert_int_equal(write(ends[1], captured.file.p, captured.file.len), captured.file.len);

	struct hg_capture *capture = captured_open(
		(struct hg_capture_options){ .paths = (const char *[]){ "-" }, .path_count = 1 });

	assert_true(hg_capture_step(capture) && hg_capture_step(capture));
	assert_int_equal(captured.got[HG_OUTBOUND].len, captured.sent[HG_OUTBOUND].len);
	assert_true(hg_capture_progress(capture) < 0);
	close(ends[0]);
	close(ends[1]);
	assert_string_equal(captured_drain(capture), "");
}

TEST(files_that_were_joined_are_read_through)
{
	struct hg_buf joined = { 0 };

	make_classic_pcap();
	hg_buf_add(&joined, hg_span(captured.file.p, 24));
	hg_pcapng_begin(&joined, DLT_NULL);
	hg_buf_add(&joined, hg_span(captured.file.p, 24));
	hg_buf_add(&joined, hg_buf_span(&captured.file));
	hg_buf_fini(&captured.file);
	captured.file = joined;
	assert_captured_whole();
}

TEST(several_files_are_read_in_the_order_of_time_and_an_older_one_is_mentioned)
{
	char older[1024];

	captured_begin_raw();
	captured_send(HG_INBOUND, 0, 0, captured.sent[HG_INBOUND].len);
	snprintf(older, sizeof older, "%s", scratch_write_bytes("game.1", hg_buf_span(&captured.file)));
	captured.file.len = 0;
	hg_pcapng_begin(&captured.file, 101);
	captured.comment = hg_span_of("newer");
	captured_send(HG_OUTBOUND, 0, 0, captured.sent[HG_OUTBOUND].len);

	const char *paths[] = { scratch_write_bytes("game", hg_buf_span(&captured.file)), older, older };
	struct hg_capture_options options = { .paths = paths, .path_count = 2 };

	assert_string_equal(captured_drain(captured_open(options)), "");
	assert_string_equal(hg_buf_text(&captured.comments), ";newer;");
	options.path_count = 1;
	assert_contains(captured_drain(captured_open(options)), "game.1 lies beside");
	options.path_count = 3;
	assert_contains(captured_drain(captured_open(options)), "the same file");
}

TEST(a_simple_packet_is_as_long_as_the_snap_length_allows)
{
	captured_begin_raw();
	captured.file.len = 0;
	ADD_BIG_ENDIAN(0x0a0d0d0a, 28, 0x1a2b3c4d, 1 << 16, UINT32_MAX, UINT32_MAX, 28);
	ADD_BIG_ENDIAN(1, 20, 101 << 16, 80, 20, 3, 96, 140);
	hg_buf_add(&captured.file, hg_span(captured_packet(HG_INBOUND, 0, 0, 100)->p, 80));
	ADD_BIG_ENDIAN(96);
	assert_contains(captured_read(NULL), "a snap length of 80 bytes");
}

TEST(sections_may_differ_and_each_record_keeps_its_comment)
{
	captured_begin_raw();
	captured.comment = hg_span_of("first");
	captured_send(HG_INBOUND, 0, 0, captured.sent[HG_INBOUND].len);
	ADD_BIG_ENDIAN(0x0a0d0d0a, 28, 0x1a2b3c4d, 1 << 16, UINT32_MAX, UINT32_MAX, 28);
	ADD_BIG_ENDIAN(1, 20, DLT_EN10MB << 16, 100, 20, 1, 20, 101 << 16, 65535, 20);
	ADD_BIG_ENDIAN(6, 132, 1, 0, 0, 80, 80);
	hg_buf_add(&captured.file, hg_buf_span(captured_packet(HG_OUTBOUND, 0, 0, 40)));
	ADD_BIG_ENDIAN(2 << 16 | 4, 0, 1 << 16 | 3, 0x62696700, 0, 132);
	hg_pcapng_begin(&captured.file, DLT_NULL);
	captured.link_header = hg_span("\2\0\0\0", 4);
	captured.comment.len = 0;
	captured_send(HG_OUTBOUND, 0, 40, captured.sent[HG_OUTBOUND].len);
	assert_captured_whole();
	assert_string_equal(hg_buf_text(&captured.comments), "first;big;;");
}

TEST(secrets_come_as_they_pass_or_ahead_on_request)
{
	struct hg_error err;
	struct hg_pcap_record record;

	captured_begin_raw();
	pcapng_add_secrets(&captured.file, hg_span_of("early\n"));
	captured_visit();
	ADD_BIG_ENDIAN(0x0a0d0d0a, 28, 0x1a2b3c4d, 1 << 16, UINT32_MAX, UINT32_MAX, 28);
	ADD_BIG_ENDIAN(10, 24, 0x544c534b, 4, 0x656e640a, 24);
	pack_file(ZSTD);
	secrets.len = 0;

	const char *path = scratch_write_bytes("secrets", hg_buf_span(&captured.file));
	struct hg_pcap *records = hg_pcap_open(path, keep_secrets, NULL, &err);

	assert_int_equal(hg_pcap_next(records, &record), HG_PCAP_READ);
	assert_string_equal(hg_buf_text(&secrets), "early\n");
	secrets.len = 0;
	hg_pcap_find_secrets(records);
	assert_string_equal(hg_buf_text(&secrets), "early\nend\n");
	secrets.len = 0;
	while (hg_pcap_next(records, &record) == HG_PCAP_READ)
		;
	assert_string_equal(hg_buf_text(&secrets), "end\n");
	hg_pcap_free(records);
}

TEST(a_key_log_is_read_on_as_it_grows)
{
	const char *path = scratch_write("keys", "\xef\xbb\xbfone\r\ntw");
	struct hg_problems notes = { 0 };
	struct hg_error err;

	secrets.len = 0;

	struct hg_keyfile *keylog = hg_keyfile_open(path, keep_secrets, NULL, &err);
	int fd = open(path, O_WRONLY | O_APPEND);

	assert_string_equal(hg_buf_text(&secrets), "one\n\ntw");
	secrets.len = 0;
	assert_int_equal(write(fd, "o\n", 2), 2);
	hg_keyfile_poll(keylog);
	assert_string_equal(hg_buf_text(&secrets), "two\n");
	assert_int_equal(write(fd, "three\n", 6), 6);
	hg_keyfile_finish(keylog, &notes);
	assert_string_equal(hg_buf_text(&secrets), "two\nthree\n");
	assert_int_equal(notes.count, 0);
	hg_keyfile_free(keylog);
	close(fd);

	assert_null(hg_keyfile_open(scratch_write("wide", "\xff\xfex"), keep_secrets, NULL, &err));
	assert_contains(err.text, "UTF-16");
	assert_null(hg_keyfile_open(scratch_path("nowhere"), keep_secrets, NULL, &err));
	assert_contains(err.text, "nowhere");
}

TEST(loopback_is_read_live_or_the_missing_permission_is_explained)
{
	struct sockaddr_in self = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct hg_span mark = hg_span_of(scratch_path("mark"));
	struct hg_pcap_record record;
	struct hg_error err;
	struct hg_pcap *records = hg_pcap_listen("lo", &err);

	if (!records) {
		assert_contains(err.text, "sudo tcpdump -i lo");
		return;
	}

	int fd = socket(AF_INET, SOCK_DGRAM, 0), waits = 0;

	assert_true(fd >= 0);
	assert_int_equal(bind(fd, (struct sockaddr *)&self, sizeof self), 0);
	assert_int_equal(getsockname(fd, (struct sockaddr *)&self, &(socklen_t){ sizeof self }), 0);
	assert_int_equal(sendto(fd, mark.p, mark.len, 0, (struct sockaddr *)&self, sizeof self), mark.len);
	while (hg_pcap_next(records, &record) == HG_PCAP_READ ? !hg_span_contains(record.bytes, mark)
							      : ++waits)
		assert_true(waits < 40);
	assert_int_equal(record.link_type, DLT_EN10MB);
	hg_pcap_free(records);
	close(fd);
}

TEST(what_is_no_capture_is_explained)
{
	captured_begin_raw();
	assert_contains(captured_read(NULL), "holds no packets");
	captured.file.len = 0;
	assert_contains(captured_read(NULL), "it is empty");
	hg_buf_printf(&captured.file, "a line of text that is longer than any header\n");
	assert_contains(captured_read(NULL), "not a capture");
	memcpy(captured.file.p, "PK\3\4", 4);
	assert_contains(captured_read(NULL), "unzip");
	assert_contains(captured_drain(captured_open((struct hg_capture_options){
				.paths = (const char *[]){ "/" }, .path_count = 1 })),
			"directory");
}

TEST(a_cut_file_gives_what_came_before_and_says_so)
{
	for (enum packing packing = PLAIN; packing < PACKINGS; packing++) {
		captured_begin_raw();
		captured_visit();
		while (captured.file.len < 1 << 20)
			captured_send(HG_OUTBOUND, 0, 0, captured.sent[HG_OUTBOUND].len);
		pack_file(packing);
		captured.file.len -= 11;
		assert_contains(captured_read(NULL), "cut short after record");
		assert_int_equal(captured.got[HG_INBOUND].len, captured.sent[HG_INBOUND].len);
	}
	make_classic_pcap();
	captured.file.len--;
	assert_contains(captured_read(NULL), "cut short after record 1,");
}

TEST(gzip_is_read_up_to_a_cut_and_its_checksum_counts)
{
	enum { TRAILER_BYTES = 8 };

	make_classic_pcap();
	pack_file(GZIP);
	captured.file.len -= TRAILER_BYTES;
	assert_contains(captured_read(NULL), "cut short after record 2,");
	assert_int_equal(captured.got[HG_OUTBOUND].len, captured.sent[HG_OUTBOUND].len);

	make_classic_pcap();
	pack_file(GZIP);
	captured.file.p[captured.file.len - TRAILER_BYTES] ^= 1;
	assert_contains(captured_read(NULL), "incorrect data check");

	make_classic_pcap();
	pack_file(GZIP);
	hg_buf_add(&captured.file, hg_span("\0\0\0", 3));
	assert_captured_whole();
}

TEST(a_file_cannot_ask_for_any_amount_of_memory)
{
	enum { BLOCK_AT = 12, XZ_4_GIB = 40 };
	static const uint8_t zstd_1_gib[16] = { 0x28, 0xb5, 0x2f, 0xfd, 0, 20 << 3, 7 << 3 | 1 };

	make_classic_pcap();
	pack_file(XZ);

	uint8_t *header = captured.file.p + BLOCK_AT;
	size_t len = (size_t)header[0] * 4;
	uint8_t *filter = memmem(header + 2, len - 2, "\x21\x01", 2);

	assert_non_null(filter);
	filter[2] = XZ_4_GIB;
	memcpy(header + len, &(uint32_t){ htole32(lzma_crc32(header, len, 0)) }, 4);
	assert_contains(captured_read(NULL), "over 512 MiB of memory");

	captured.file.len = 0;
	hg_buf_add(&captured.file, hg_span(zstd_1_gib, sizeof zstd_1_gib));
	assert_contains(captured_read(NULL), "too much memory");

	make_classic_pcap();
	pack_file(ZSTD);
	pack_file(ZSTD);
	assert_contains(captured_read(NULL), "more than once");
}

TEST(damage_anywhere_leaves_every_opened_flow_closed)
{
	struct hg_rng rng = { 5 };

	for (int round = 0; round < 1500; round++) {
		size_t open_count = 0;

		captured_begin_raw();
		captured.ipv6 = round % 2;
		captured.comment = hg_span_of("a comment");
		pcapng_add_secrets(&captured.file, hg_span_of("a line\n"));
		captured_handshake();
		for (size_t at = 0; at < 600; at += 50) {
			captured_send(HG_INBOUND, 0, at, at + 50);
			captured_send(HG_OUTBOUND, 0, at, at + 50);
		}
		if (round % 7 == 0)
			make_classic_pcap();
		if (round % 5 == 0)
			pack_file(hg_rng_below(&rng, PACKINGS));
		for (uint32_t n = 1 + hg_rng_below(&rng, 12); n--;)
			captured.file.p[hg_rng_below(&rng, captured.file.len)] = hg_rng_next(&rng);
		captured_read(round % 3 ? captured.game.schema : NULL);
		for (size_t i = 0; i < captured.events.len; i++) {
			char event = (char)captured.events.p[i];

			open_count += event == '(' || event == '[';
			assert_true(open_count);
			open_count -= event == ')';
		}
		assert_int_equal(open_count, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_that_were_joined_are_read_through),
		cmocka_unit_test(several_files_are_read_in_the_order_of_time_and_an_older_one_is_mentioned),
		cmocka_unit_test(a_simple_packet_is_as_long_as_the_snap_length_allows),
		cmocka_unit_test(both_formats_are_read_plain_or_compressed),
		cmocka_unit_test(a_pipe_gives_each_record_as_it_comes),
		cmocka_unit_test(sections_may_differ_and_each_record_keeps_its_comment),
		cmocka_unit_test(secrets_come_as_they_pass_or_ahead_on_request),
		cmocka_unit_test(a_key_log_is_read_on_as_it_grows),
		cmocka_unit_test(loopback_is_read_live_or_the_missing_permission_is_explained),
		cmocka_unit_test(what_is_no_capture_is_explained),
		cmocka_unit_test(a_cut_file_gives_what_came_before_and_says_so),
		cmocka_unit_test(gzip_is_read_up_to_a_cut_and_its_checksum_counts),
		cmocka_unit_test(a_file_cannot_ask_for_any_amount_of_memory),
		cmocka_unit_test(damage_anywhere_leaves_every_opened_flow_closed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
