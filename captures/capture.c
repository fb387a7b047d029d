#include "captures/capture.h"

#include <inttypes.h>
#include <pcap/pcap.h>
#include <uv.h>

#include "base/alloc.h"
#include "captures/file/series.h"
#include "captures/keylog.h"
#include "captures/quic/tracker.h"
#include "captures/read_ahead.h"
#include "captures/recorded.h"
#include "captures/tcp/tcp.h"

/* The bits of a QUIC packet's first byte that mean a long header, and that are fixed. */
enum { QUIC_MARKS = 0xc0 };

struct hg_capture {
	struct hg_series *records;
	struct hg_keyfile *keylog; /* or NULL */
	struct hg_quic_tracker *quic;
	struct hg_tcp_tracker *tcp;
	struct hg_fragments fragments;
	struct hg_recorded recorded;
	struct hg_read_ahead *ahead;
	struct hg_pcap_record record; /* the latest */
	enum hg_pcap_result result;
	bool is_left; /* by the second thread, for the caller's to go on with */

	uint64_t snapped_count, unknown_link_count;
	size_t snap_bytes;
	bool snapped_quic;
	int unknown_link;
	const char *closed_tunnel; /* the latest */
};

static void add_keys(void *user, struct hg_span lines)
{
	struct hg_capture *capture = user;

	hg_quic_tracker_add_keys(capture->quic, lines);
}

struct hg_capture *hg_capture_open(const struct hg_capture_options *options,
				   const struct hg_flow_events *events, void *user, struct hg_error *err)
{
	struct hg_capture *capture = HG_NEW(struct hg_capture);

	capture->recorded = (struct hg_recorded){ .events = events, .user = user };
	capture->ahead = hg_read_ahead_new(events, user);
	capture->quic = hg_quic_tracker_new(&hg_read_ahead_events, capture->ahead);
	capture->tcp =
		hg_tcp_tracker_new(options->catalog, options->assumed, &hg_read_ahead_events, capture->ahead);
	if (options->keylog)
		capture->keylog = hg_keyfile_open(options->keylog, add_keys, capture, err);
	if (capture->keylog || !options->keylog)
		capture->records = options->interface ? hg_series_listen(options->interface, err)
						      : hg_series_open(options->paths, options->path_count,
								       add_keys, capture, err);
	if (capture->records)
		return capture;
	hg_capture_free(capture);
	return NULL;
}

void hg_capture_free(struct hg_capture *capture)
{
	if (!capture)
		return;
	hg_read_ahead_free(capture->ahead);
	hg_series_free(capture->records);
	hg_keyfile_free(capture->keylog);
	hg_quic_tracker_free(capture->quic);
	hg_tcp_tracker_free(capture->tcp);
	hg_fragments_fini(&capture->fragments);
	hg_recorded_fini(&capture->recorded);
	free(capture);
}

static void take_record(struct hg_capture *capture, const struct hg_pcap_record *record)
{
	struct hg_segment segment;

	switch (hg_layers_peel(record, &capture->fragments, &segment)) {
	case HG_CARRIES_UDP:
		if (!segment.is_cut)
			hg_quic_tracker_feed(capture->quic, &segment.from, &segment.to, segment.payload,
					     record->time_us);
		else if (segment.payload.len && (segment.payload.p[0] & QUIC_MARKS))
			capture->snapped_quic = true;
		break;
	case HG_CARRIES_TCP:
		hg_tcp_tracker_feed(capture->tcp, &segment);
		break;
	case HG_CARRIES_UNKNOWN_LINK:
		capture->unknown_link = record->link_type;
		capture->unknown_link_count++;
		break;
	case HG_CARRIES_OTHER:
		break;
	}
	if (segment.closed_tunnel)
		capture->closed_tunnel = segment.closed_tunnel;
	if (segment.is_cut) {
		capture->snapped_count++;
		capture->snap_bytes = record->bytes.len;
	}
}

static void fetch_record(struct hg_capture *capture)
{
	hg_read_ahead_set_comment(capture->ahead, hg_span(NULL, 0));
	capture->result = hg_series_next(capture->records, &capture->record);
}

static void use_record(struct hg_capture *capture)
{
	const struct hg_pcap_record *record = &capture->record;

	hg_tcp_tracker_tick(capture->tcp, record->time_us);
	if (capture->result == HG_PCAP_READ) {
		hg_read_ahead_set_comment(capture->ahead, record->comment);
		if (record->follows_rotation)
			hg_recorded_follow_rotation(&capture->recorded);
		if (record->link_type == HG_RECORD_LINK_TYPE)
			hg_recorded_feed(&capture->recorded, record->bytes, record->time_us);
		else
			take_record(capture, record);
	}
	if (hg_quic_tracker_lacks_keys(capture->quic)) {
		/* Only so much can wait for keys, and they may be at the far end of the file. */
		hg_series_find_secrets(capture->records);
		if (capture->keylog)
			hg_keyfile_poll(capture->keylog);
	}
}

/* The second thread ends at a recording, which has nothing to decrypt and may add to the catalog. */
static bool step_ahead(void *user, double *progress)
{
	struct hg_capture *capture = user;

	fetch_record(capture);
	*progress = hg_series_progress(capture->records);
	if (capture->result != HG_PCAP_READ || capture->record.link_type == HG_RECORD_LINK_TYPE) {
		capture->is_left = true;
		return false;
	}
	use_record(capture);
	return true;
}

void hg_capture_read_ahead(struct hg_capture *capture)
{
	if (hg_series_is_of_files(capture->records) && uv_available_parallelism() > 1)
		hg_read_ahead_start(capture->ahead, step_ahead, capture);
}

void hg_capture_catch_up(struct hg_capture *capture)
{
	hg_read_ahead_stop(capture->ahead);
}

bool hg_capture_step(struct hg_capture *capture)
{
	if (hg_read_ahead_is_running(capture->ahead)) {
		hg_read_ahead_take(capture->ahead);
		return true;
	}
	if (!capture->is_left)
		fetch_record(capture);
	capture->is_left = false;
	if (capture->result == HG_PCAP_OVER)
		return false;
	use_record(capture);
	return true;
}

static void explain_records(const struct hg_capture *capture, struct hg_problems *notes)
{
	const char *link_name = pcap_datalink_val_to_name(capture->unknown_link);

	if (capture->unknown_link_count)
		hg_problem(notes,
			   "%" PRIu64
			   " record(s) have link type %d (%s), which hygate does not read; capture on "
			   "an Ethernet or loopback interface, or with `tcpdump -i any`",
			   capture->unknown_link_count, capture->unknown_link,
			   link_name ? link_name : "unknown");
	if (capture->snapped_count)
		hg_problem(notes,
			   "a snap length of %zu bytes truncated %" PRIu64
			   " packet(s), and what they carried is "
			   "lost; capture again with `tcpdump -s 0`",
			   capture->snap_bytes, capture->snapped_count);
}

void hg_capture_stop_early(struct hg_capture *capture)
{
	hg_quic_tracker_stop_early(capture->quic, capture->record.time_us);
	hg_tcp_tracker_stop_early(capture->tcp);
}

void hg_capture_finish(struct hg_capture *capture, struct hg_problems *notes)
{
	struct hg_problems consequences = { 0 };

	hg_read_ahead_set_comment(capture->ahead, hg_span(NULL, 0));
	hg_series_explain(capture->records, notes);
	explain_records(capture, notes);
	if (capture->keylog)
		hg_keyfile_finish(capture->keylog, notes);

	size_t notes_before = notes->count;

	/* With datagrams cut, keys and handshakes only seem to be missing. */
	hg_quic_tracker_finish(capture->quic, capture->snapped_quic ? &consequences : notes);
	if (capture->keylog && notes->count > notes_before)
		hg_keyfile_doubt(capture->keylog, notes);
	hg_problems_fini(&consequences);
	hg_tcp_tracker_finish(capture->tcp, notes);
	hg_recorded_finish(&capture->recorded, notes);
}

void hg_capture_explain_tunnels(const struct hg_capture *capture, struct hg_problems *notes)
{
	if (capture->closed_tunnel)
		hg_problem(notes,
			   "the capture holds %s, which hygate cannot look into; if the game is in there, "
			   "capture on the "
			   "tunnel's own interface, or with `tcpdump -i any` at its end",
			   capture->closed_tunnel);
}

double hg_capture_progress(const struct hg_capture *capture)
{
	return hg_read_ahead_is_running(capture->ahead) ? hg_read_ahead_progress(capture->ahead)
							: hg_series_progress(capture->records);
}

struct hg_span hg_capture_comment(const struct hg_capture *capture)
{
	return hg_read_ahead_comment(capture->ahead);
}
