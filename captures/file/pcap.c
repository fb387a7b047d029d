/* libpcap reads a file through a stream of ours. A pcapng goes through it one block at a time, so the block
 * that we saw last is the record that libpcap returns. libpcap wants one byte order, link type and snap
 * length in a file, which merged captures do not have. So it is shown each section as a file of its own, in
 * which all interfaces are alike. A pcap goes through one record at a time, so that the start of a file that
 * was appended to it is seen. */
#include "captures/file/pcap.h"

#include <endian.h>
#include <inttypes.h>
#include <pcap/pcap.h>
#include <poll.h>
#include <stdio_ext.h>
#include <time.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "captures/file/blocks.h"
#include "captures/file/formats.h"
#include "captures/file/pcapng.h"

enum {
	MAX_INTERFACES = 4096,
	INTERFACE_LINK_AT = 8, /* the link type, and then the snap length */
	INTERFACE_OPTIONS_AT = 16,
	SIMPLE_LENGTH_AT = 8,
	PCAP_HEADER_BYTES = 24,
	PCAP_RECORD_BYTES = 16,
	PCAP_CAPTURED_LENGTH_AT = 8,
	DISORDER_US = 1000000,
	STREAM_BYTES = 64 << 10,
	LIVE_BUFFER_BYTES = 32 << 20,
	LIVE_BATCH_MS = 50,
	LIVE_WAIT_MS = 250,
};

#define SALVAGE_ADVICE "copy it again, or unpack what is there, as with `xzcat FILE | hygate read -`"

struct hg_pcap {
	const char *name;
	pcap_t *pcap;                   /* NULL between sections */
	struct hg_capture_input *input; /* NULL on an interface */
	uint64_t count;
	bool is_over, is_cut;
	char damage[PCAP_ERRBUF_SIZE];

	bool is_pcapng, in_section, at_next_section, found_secrets;
	struct hg_pcapng_block block;
	size_t block_given;
	uint32_t snap_bytes;  /* of the first interface, which simple packets belong to */
	uint64_t record_left; /* of a pcap */
	bool is_big_endian, is_out_of_order;
	int64_t last_us;
	uint16_t link_types[MAX_INTERFACES];
	size_t interface_count;
	hg_secrets_fn *secrets;
	void *user;

	char stream_buffer[STREAM_BYTES];
};

static void give_secrets(const struct hg_pcap *records, const struct hg_pcapng_block *block)
{
	struct hg_span lines = hg_block_secrets(block);

	if (lines.len)
		records->secrets(records->user, lines);
}

static bool ends_section(struct hg_pcap *records)
{
	records->at_next_section = records->in_section &&
				   hg_format_of(hg_capture_input_peek(records->input, HG_FORMAT_MARK_BYTES));
	return records->at_next_section;
}

/* False at the end of the section. */
static bool next_block(struct hg_pcap *records)
{
	struct hg_pcapng_block *block = &records->block;

	if (ends_section(records)) {
		block->bytes.len = records->block_given = 0;
		return false;
	}

	enum hg_err result = hg_block_peek(records->input, block);

	records->is_cut = result == HG_MORE && block->bytes.len;
	if (result == HG_MALFORMED)
		snprintf(records->damage, sizeof records->damage, "a block has an impossible length");
	records->block_given = 0;
	if (result) {
		block->bytes.len = 0;
		return false;
	}
	records->in_section = true;
	if (block->type == HG_PCAPNG_INTERFACE && !records->interface_count)
		records->snap_bytes = hg_block_snap_length(block);
	if (block->type == HG_PCAPNG_INTERFACE && records->interface_count < MAX_INTERFACES)
		records->link_types[records->interface_count++] = hg_block_link_type(block);
	give_secrets(records, block);
	hg_capture_input_skip(records->input, block->bytes.len);
	return true;
}

/* libpcap is not shown the snap length, so a simple packet has to state how much of it was captured. out has
 * n bytes of the block, from `at` on. */
static void state_captured_length(const struct hg_pcap *records, char *out, size_t at, size_t n)
{
	uint32_t len = HG_MIN(hg_block_simple_length(&records->block), records->snap_bytes);

	for (size_t i = 0; i < sizeof len; i++)
		if (SIMPLE_LENGTH_AT + i >= at && SIMPLE_LENGTH_AT + i < at + n)
			out[SIMPLE_LENGTH_AT + i - at] =
				(char)(len >> 8 * (records->block.big_endian ? 3 - i : i));
}

static ssize_t read_pcapng(void *cookie, char *out, size_t room)
{
	struct hg_pcap *records = cookie;

	if (records->block_given == records->block.bytes.len && !next_block(records))
		return 0;

	size_t at = records->block_given, n = HG_MIN(room, records->block.bytes.len - at);

	memcpy(out, records->block.bytes.p + at, n);
	if (records->block.type == HG_PCAPNG_INTERFACE)
		for (size_t i = HG_MAX(at, INTERFACE_LINK_AT); i < HG_MIN(at + n, INTERFACE_OPTIONS_AT); i++)
			out[i - at] = 0;
	if (records->block.type == HG_PCAPNG_SIMPLE_PACKET && records->snap_bytes)
		state_captured_length(records, out, at, n);
	records->block_given += n;
	return (ssize_t)n;
}

/* False at the end of the section. */
static bool next_record(struct hg_pcap *records)
{
	if (ends_section(records))
		return false;

	struct hg_span head = hg_capture_input_peek(records->input, PCAP_RECORD_BYTES);
	uint32_t len = 0;

	if (!records->in_section) {
		records->in_section = true;
		records->is_big_endian = head.len && head.p[0] == 0xa1;
		/* libpcap knows older variants, whose records are laid out differently. */
		records->record_left = hg_format_of(head) ? PCAP_HEADER_BYTES : UINT64_MAX;
		return true;
	}
	if (head.len >= PCAP_RECORD_BYTES)
		memcpy(&len, head.p + PCAP_CAPTURED_LENGTH_AT, sizeof len);
	records->record_left =
		(uint64_t)PCAP_RECORD_BYTES + (records->is_big_endian ? be32toh(len) : le32toh(len));
	return true;
}

static ssize_t read_pcap(void *cookie, char *out, size_t room)
{
	struct hg_pcap *records = cookie;

	if (!records->record_left && !next_record(records))
		return 0;

	struct hg_span bytes = hg_capture_input_peek(records->input, 1);
	size_t n = HG_MIN(room, bytes.len);

	n = HG_MIN(n, records->record_left);
	records->record_left -= n;
	if (n)
		memcpy(out, bytes.p, n);
	hg_capture_input_skip(records->input, n);
	return (ssize_t)n;
}

/* libpcap has failed. That is down to the end of the stream, if it got there. */
static void note_failure(struct hg_pcap *records, FILE *stream, const char *why)
{
	if (!feof(stream))
		snprintf(records->damage, sizeof records->damage, "%s", why);
	else if (!records->is_pcapng)
		records->is_cut = true;
}

static void open_section(struct hg_pcap *records)
{
	struct hg_span start = hg_capture_input_peek(records->input, HG_FORMAT_MARK_BYTES);

	records->is_pcapng = hg_format_of(start) == HG_FORMAT_PCAPNG;

	cookie_io_functions_t io = { .read = records->is_pcapng ? read_pcapng : read_pcap };
	FILE *stream = fopencookie(records, "r", io);
	char why[PCAP_ERRBUF_SIZE];

	if (!stream || setvbuf(stream, records->stream_buffer, _IOFBF, sizeof records->stream_buffer))
		abort();
	__fsetlocking(stream, FSETLOCKING_BYCALLER);
	records->in_section = records->at_next_section = false;
	records->interface_count = 0;
	records->pcap = pcap_fopen_offline(stream, why);
	if (!records->pcap) {
		note_failure(records, stream, why);
		fclose(stream);
	}
}

static bool start_file(struct hg_pcap *records, struct hg_error *err)
{
	struct hg_span start = hg_capture_input_peek(records->input, HG_FORMAT_MARK_BYTES);
	bool is_empty = !start.len;
	const char *advice =
		hg_format_of(start)
			? NULL
			: hg_format_advice(hg_capture_input_peek(records->input, HG_FOREIGN_MARK_BYTES));

	if (advice)
		return hg_fail(err, "%s", advice);
	open_section(records);
	if (records->pcap)
		return true;
	if (hg_capture_input_state(records->input) == HG_INPUT_FAILED)
		return hg_fail(err, "%s", hg_capture_input_failure(records->input));
	if (hg_capture_input_state(records->input) == HG_INPUT_CUT)
		return hg_fail(err, "it is cut short within its compressed data; " SALVAGE_ADVICE);
	if (is_empty)
		return hg_fail(err, "it is empty; see whether the program that was to write it has failed");
	if (*records->damage)
		return hg_fail(err,
			       "it is not a capture (%s); give a pcap or pcapng file, plain or compressed, "
			       "such as `tcpdump -w FILE` writes",
			       records->damage);
	return !records->is_cut ||
	       hg_fail(err,
		       "it is cut short within its header, or is not a capture; copy or capture it again");
}

struct hg_pcap *hg_pcap_open(const char *path, hg_secrets_fn *secrets, void *user, struct hg_error *err)
{
	struct hg_pcap *records = HG_NEW(struct hg_pcap);

	records->name = strcmp(path, "-") ? path : "standard input";
	records->secrets = secrets;
	records->user = user;
	records->input = hg_capture_input_open(path, err);
	if (records->input && start_file(records, err))
		return records;
	hg_error_prefix(err, "cannot read %s", records->name);
	hg_pcap_free(records);
	return NULL;
}

static bool start_interface(struct hg_pcap *records, struct hg_error *err)
{
	char why[PCAP_ERRBUF_SIZE];
	pcap_t *pcap = records->pcap = pcap_create(records->name, why);

	if (!pcap)
		return hg_fail(err, "%s", why);
	pcap_set_snaplen(pcap, HG_PCAPNG_SNAP_BYTES);
	pcap_set_buffer_size(pcap, LIVE_BUFFER_BYTES);
	pcap_set_timeout(pcap, LIVE_BATCH_MS);

	int status = pcap_activate(pcap);

	if (status == PCAP_ERROR_PERM_DENIED)
		return hg_fail(err,
			       "permission denied; run as root, or let tcpdump capture: "
			       "`sudo tcpdump -i %s -U -w - | hygate read -`",
			       records->name);
	if (status == PCAP_ERROR_NO_SUCH_DEVICE)
		return hg_fail(err, "there is no such interface; `ip link` lists them, and `any` means all");
	if (status < 0)
		return hg_fail(err, "%s", *pcap_geterr(pcap) ? pcap_geterr(pcap) : pcap_statustostr(status));
	return !pcap_setnonblock(pcap, true, why) || hg_fail(err, "%s", why);
}

struct hg_pcap *hg_pcap_listen(const char *interface, struct hg_error *err)
{
	struct hg_pcap *records = HG_NEW(struct hg_pcap);

	records->name = interface;
	if (start_interface(records, err))
		return records;
	hg_error_prefix(err, "cannot capture on %s", interface);
	hg_pcap_free(records);
	return NULL;
}

void hg_pcap_free(struct hg_pcap *records)
{
	if (!records)
		return;
	if (records->pcap)
		pcap_close(records->pcap);
	hg_capture_input_free(records->input);
	free(records);
}

/* Returns what pcap_next_ex() does. */
static int take_record(struct hg_pcap *records, struct hg_pcap_record *out)
{
	struct pcap_pkthdr *header;
	const uint8_t *bytes;
	int status = pcap_next_ex(records->pcap, &header, &bytes);

	if (status != 1)
		return status;
	records->count++;
	*out = (struct hg_pcap_record){
		/* The casts keep the time in a damaged record from overflowing anyone's sums. */
		.time_us = (int64_t)(uint32_t)header->ts.tv_sec * 1000000 + (uint32_t)header->ts.tv_usec,
		.link_type = pcap_datalink(records->pcap),
		.bytes = hg_span(bytes, header->caplen),
		.is_cut = header->caplen < header->len,
	};
	if (records->is_pcapng) {
		out->link_type =
			records->link_types[HG_MIN(hg_block_interface(&records->block), MAX_INTERFACES - 1)];
		out->comment = hg_block_comment(&records->block);
	}
	if (records->is_pcapng && records->block.type == HG_PCAPNG_SIMPLE_PACKET) {
		out->is_cut = header->caplen < hg_block_simple_length(&records->block);
		out->time_us = records->last_us; /* It has no time of its own. */
	}
	records->last_us = out->time_us;
	return status;
}

static enum hg_pcap_result next_live(struct hg_pcap *records, struct hg_pcap_record *out)
{
	int status = take_record(records, out);

	if (status == 1)
		return HG_PCAP_READ;
	if (status) {
		snprintf(records->damage, sizeof records->damage, "%s", pcap_geterr(records->pcap));
		return HG_PCAP_OVER;
	}
	out->time_us = hg_unix_us();
	poll(&(struct pollfd){ pcap_get_selectable_fd(records->pcap), POLLIN, 0 }, 1, LIVE_WAIT_MS);
	return HG_PCAP_NOT_YET;
}

static enum hg_pcap_result next_in_file(struct hg_pcap *records, struct hg_pcap_record *out)
{
	int64_t last_us = records->last_us;

	for (bool is_new = false;; is_new = true, open_section(records)) {
		if (records->pcap) {
			int status = take_record(records, out);

			if (status == 1 && is_new && out->time_us < last_us - DISORDER_US)
				records->is_out_of_order = true;
			if (status == 1)
				return HG_PCAP_READ;
			if (status != PCAP_ERROR_BREAK)
				note_failure(records, pcap_file(records->pcap), pcap_geterr(records->pcap));
			pcap_close(records->pcap);
			records->pcap = NULL;
		}
		if (!records->at_next_section)
			return HG_PCAP_OVER;
	}
}

enum hg_pcap_result hg_pcap_next(struct hg_pcap *records, struct hg_pcap_record *out)
{
	enum hg_pcap_result result = records->input ? next_in_file(records, out) : next_live(records, out);

	records->is_over = result == HG_PCAP_OVER;
	return result;
}

void hg_pcap_find_secrets(struct hg_pcap *records)
{
	if (!records->is_pcapng || records->found_secrets)
		return;
	records->found_secrets = true;

	struct hg_capture_input *input = hg_capture_input_again(records->input);

	for (struct hg_pcapng_block block = { 0 }; input && !hg_block_peek(input, &block);) {
		give_secrets(records, &block);
		hg_capture_input_skip(input, block.bytes.len);
	}
	hg_capture_input_free(input);
}

double hg_pcap_progress(const struct hg_pcap *records)
{
	return records->input ? hg_capture_input_progress(records->input) : -1;
}

static void explain_interface(struct hg_pcap *records, struct hg_problems *notes)
{
	struct pcap_stat stats;

	if (*records->damage)
		hg_problem(notes, "capturing on %s has failed: %s", records->name, records->damage);
	if (!pcap_stats(records->pcap, &stats) && stats.ps_drop)
		hg_problem(notes,
			   "the kernel dropped %u packets on %s, as they were not read in time; "
			   "capture with `tcpdump -w FILE`, and read the file",
			   stats.ps_drop, records->name);
}

static void explain_file(const struct hg_pcap *records, struct hg_problems *notes)
{
	enum hg_capture_input_state state = hg_capture_input_state(records->input);

	if (records->is_out_of_order && hg_pcap_progress(records) < 0)
		hg_problem(notes,
			   "the files in %s are not in the order of time; give them as arguments, which may "
			   "be in any order",
			   records->name);
	if (!records->is_over || state == HG_INPUT_INTERRUPTED)
		return;
	if (*records->damage || state == HG_INPUT_FAILED)
		hg_problem(notes,
			   "%s is damaged after record %" PRIu64 " (%s), so the rest was not read; "
			   "copy it again, or try `pcapfix` on it",
			   records->name, records->count,
			   *records->damage ? records->damage : hg_capture_input_failure(records->input));
	else if (state == HG_INPUT_CUT)
		hg_problem(notes,
			   "%s is cut short after record %" PRIu64
			   ", within its compressed data; " SALVAGE_ADVICE,
			   records->name, records->count);
	else if (records->is_cut)
		hg_problem(notes,
			   "%s is cut short after record %" PRIu64 ", and all before that was read; "
			   "stop the capture with Ctrl-C before you copy its file",
			   records->name, records->count);
	else if (!records->count)
		hg_problem(notes, "%s holds no packets; check the interface and the filter of the capture",
			   records->name);
}

void hg_pcap_explain(struct hg_pcap *records, struct hg_problems *notes)
{
	if (records->input)
		explain_file(records, notes);
	else
		explain_interface(records, notes);
}
