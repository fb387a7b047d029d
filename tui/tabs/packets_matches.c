#include "base/alloc.h"
#include "tui/tabs/packets.h"

/* Work is counted in bytes decoded. A frame's share passes over a full model, or decodes 8,000 packets. */
enum { FRAME_WORK = 2 << 20, LOOK_WORK = 16, DECODE_WORK = 256, ROOM = HG_MODEL_PACKETS };

void hg_matches_fini(struct hg_matches *matches)
{
	free(matches->ring);
}

void hg_matches_restart(struct hg_matches *matches, uint64_t from)
{
	matches->count = 0;
	matches->searched = (struct hg_model_range){ from, from };
}

uint64_t hg_matches_at(const struct hg_matches *matches, size_t row)
{
	return matches->ring[(matches->head + row) % ROOM];
}

size_t hg_matches_row(const struct hg_matches *matches, uint64_t number)
{
	size_t low = 0, high = matches->count ? matches->count - 1 : 0;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (hg_matches_at(matches, middle) < number)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool picks(const struct hg_ui_state *ui, const struct hg_followed *followed,
		  struct hg_selector *selector, uint64_t number, size_t *work)
{
	const struct hg_model_packet *kept = hg_model_packet(ui->model, number);
	struct hg_packet packet;

	*work += LOOK_WORK;
	if (kept->player != ui->player)
		return false;
	if (!selector && !followed->is_on)
		return true;
	if (!hg_model_decode(ui->model, kept, &packet))
		return false;
	*work += DECODE_WORK + packet.size;
	if (followed->is_on && !hg_followed_is_in(followed, &packet))
		return false;
	packet.original = hg_packet_shown(&packet, packet.original);
	return !selector || hg_selector_picks(selector, &packet);
}

static void forget_before(struct hg_matches *matches, uint64_t first)
{
	for (; matches->count && hg_matches_at(matches, 0) < first; matches->count--)
		matches->head = (matches->head + 1) % ROOM;
	matches->searched.first = HG_MAX(matches->searched.first, first);
	matches->searched.end = HG_MAX(matches->searched.end, first);
}

bool hg_matches_search(struct hg_matches *matches, const struct hg_ui_state *ui, struct hg_selector *selector,
		       uint64_t end)
{
	struct hg_model_range *searched = &matches->searched;
	uint64_t first = ui->model->packets.first;
	size_t work = 0;

	if (!matches->ring)
		matches->ring = hg_alloc(ROOM, sizeof *matches->ring);
	forget_before(matches, first);
	for (; searched->end < end && work < FRAME_WORK; searched->end++)
		if (picks(ui, &matches->followed, selector, searched->end, &work))
			matches->ring[(matches->head + matches->count++) % ROOM] = searched->end;
	while (searched->first > first && work < FRAME_WORK) {
		if (!picks(ui, &matches->followed, selector, --searched->first, &work))
			continue;
		matches->head = (matches->head + ROOM - 1) % ROOM;
		matches->ring[matches->head] = searched->first;
		matches->count++;
	}
	return searched->first == first && searched->end >= end;
}
