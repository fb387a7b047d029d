/* Captures and recordings, as `hygate read` takes them. One piece is a whole file. Of several, the first has
 * a link type and options, and each other is a record after a byte for the time since the last. */
#include <pcap/dlt.h>
#include <stdio.h>
#include <zlib.h>
#include <zstd.h>

#include "base/file.h"
#include "captures/file/pcap.h"
#include "cli/common/reading.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/captures/captured.h"
#include "tests/support/captures/pcapng_blocks.h"
#include "tests/support/captures/tunnel_headers.h"
#include "tests/support/toy_schema.h"

enum { ASSUMES_BUILD = 1, LINK_TYPE_RAW = 101, SEED_BYTES = 6000 };

static void watch(void *user, const struct hg_packet *packet)
{
	(void)user;
	hg_reading_comment(packet->conn);
	hg_packet_shown_bytes(packet);
}

static void setup(void *user, struct hg_inspector *inspector)
{
	(void)user;
	hg_chain_register(hg_inspector_chain(inspector),
			  &(struct hg_adapter){ .watch = watch, .inbound = true, .outbound = true });
}

static bool go_on(void *user, double progress)
{
	(void)user;
	assert_true(progress <= 1);
	return true;
}

static void ignore_secrets(void *user, struct hg_span lines)
{
	(void)user, (void)lines;
}

static void read_file(struct hg_span bytes, const struct hg_schema *assumed)
{
	struct hg_problems notes = { 0 };
	struct hg_reading_hooks hooks = {
		.setup = setup, .go_on = go_on, .notes = &notes, .needs_store = true
	};
	char path[1024], *words[] = { path };
	struct hg_error err;

	snprintf(path, sizeof path, "%s", fuzz_file("capture", bytes));

	/* Only this refusal would go to the log. */
	struct hg_pcap *records = hg_pcap_open(path, ignore_secrets, NULL, &err);

	if (!records)
		return;
	hg_pcap_free(records);

	int status = hg_read_capture(&(struct hg_args){ .words = words, .word_count = 1 }, test_catalog(),
				     assumed, &hooks);

	assert_true(status == HG_EXIT_OK || notes.count);
	hg_problems_fini(&notes);
}

void fuzz_run(struct hg_span *pieces, size_t count)
{
	if (count == 1) {
		read_file(pieces[0], NULL);
		return;
	}

	struct hg_buf file = { 0 };
	int64_t now_us = FUZZ_START_US;

	hg_pcapng_begin(&file, fuzz_take(pieces, 2));
	for (size_t i = 1; i < count; i++) {
		now_us += INT64_C(1) << fuzz_take(&pieces[i], 1) % 32;
		pcapng_add_packet(&file, now_us, hg_span(NULL, 0), pieces[i], hg_span(NULL, 0));
	}
	read_file(hg_buf_span(&file), fuzz_take(pieces, 1) & ASSUMES_BUILD
					      ? hg_catalog_by_build(test_catalog(), CAPTURED_BUILD)
					      : NULL);
	hg_buf_fini(&file);
}

/* The file's first records: as pieces, or as a file in the format before pcapng. */
static void seed_records(const char *path, bool as_pcap)
{
	struct hg_error err;
	struct hg_pcap *records = hg_pcap_open(path, ignore_secrets, NULL, &err);
	struct hg_pcap_record record;

	assert_non_null(records);
	for (size_t bytes = 0; bytes < SEED_BYTES && hg_pcap_next(records, &record) == HG_PCAP_READ;
	     bytes += 16 + record.bytes.len) {
		if (!bytes && as_pcap) {
			seed_number(0x00040002a1b2c3d4, 8);
			seed_number(0, 8);
			seed_number(UINT16_MAX, 4);
		}
		if (!bytes)
			seed_number(record.link_type == DLT_RAW ? LINK_TYPE_RAW : record.link_type, 4);
		if (as_pcap) {
			seed_number(record.time_us / 1000000, 8);
			seed_number(record.bytes.len << 32 | record.bytes.len, 8);
		} else {
			seed_next_piece();
			seed_number(10, 1);
		}
		seed_bytes(record.bytes);
	}
	seed_end();
	hg_pcap_free(records);
}

static void seed_forms(struct hg_span file)
{
	uint8_t packed[2 * SEED_BYTES];
	const char *path = fuzz_file("seed", file);

	seed_records(path, false);
	seed_records(path, true);
	file.len = HG_MIN(file.len, SEED_BYTES);
	seed_bytes(file);
	seed_end();
	seed_bytes(hg_span(packed, ZSTD_compress(packed, sizeof packed, file.p, file.len, 1)));
	seed_end();

	gzFile zipped = gzopen(path, "w");

	assert_true(zipped && gzwrite(zipped, file.p, file.len) && gzclose(zipped) == Z_OK);
	seed_file(path);
	seed_end();
}

static void seed_recording(struct hg_span layout, int32_t crc, struct hg_span frame)
{
	struct hg_buf file = { 0 }, facts = { 0 };

	hg_buf_printf(&facts,
		      "{\"build\":51,\"crc\":%d,\"player\":\"Alice\",\"ip\":\"::1\",\"snapshot\":true}", crc);

	struct hg_record records[] = {
		{ HG_RECORD_SCHEMA, .body = layout },
		{ HG_RECORD_OPEN, 1, .body = hg_buf_span(&facts) },
		{ HG_RECORD_PACKET, 1, .dir = HG_OUTBOUND, .frame = frame, .snapshot = true },
		{ HG_RECORD_PACKET, 1, .dir = HG_OUTBOUND, .frame = frame, .verdict = HG_RECORD_EDIT,
		  .rule = hg_span_of("a rule"), .out = frame },
		{ HG_RECORD_GAP, 1, .body = hg_span_of("{\"lost\":3}") },
		{ HG_RECORD_CLOSE, .conn = 1 },
	};

	hg_record_stream_begin(&file);
	for (size_t i = !layout.len; i < HG_COUNT(records); i++) {
		records[i].time_us = FUZZ_START_US;
		hg_record_append(&file, &records[i]);
	}
	seed_forms(hg_buf_span(&file));
	hg_buf_fini(&file);
	hg_buf_fini(&facts);
}

static void seed_visit(uint16_t link_type, struct hg_span link_header, bool ipv6)
{
	captured_begin(link_type, link_header);
	captured.ipv6 = ipv6;
	captured.comment = hg_span_of(ipv6 ? "a comment" : "");
	captured_visit();
	seed_forms(hg_buf_span(&captured.file));
}

void fuzz_make_seeds(void)
{
	static const char *const samples[] = { "captures/samples/quic-258.pcapng",
					       "captures/samples/tcp-51.pcapng" };
	struct hg_buf file = { 0 };
	struct hg_error err;

	for (size_t i = 0; i < HG_COUNT(samples); i++) {
		assert_true(hg_file_read(samples[i], SIZE_MAX / 2, &file, &err));
		seed_forms(hg_buf_span(&file));
	}
	hg_buf_fini(&file);
	seed_visit(LINK_TYPE_RAW, hg_span(NULL, 0), true);
	for (size_t i = 0; i < HG_COUNT(wrappings); i++)
		seed_visit(wrappings[i].link_type, hg_span(wrappings[i].header, wrappings[i].len), false);
	seed_visit(DLT_NULL, hg_span("\2\0\0\0", 4), false);
	seed_visit(DLT_EN10MB, hg_span("to----from--\x81\0\0\1\x08\0", 18), false);
	seed_visit(DLT_LINUX_SLL, hg_span("\0\0\0\1\0\6from--\0\0\x86\xdd", 16), true);
	seed_recording(hg_span(NULL, 0), captured.game.schema->crc,
		       inspected_frame(&captured.game, "JoinWorld", "{}"));
	seed_recording(hg_span_of(toy_layout("", "")), -7,
		       toy_bytes("0e000000 05000000 00 00000000 ffffffff 00000000 00"));
}
