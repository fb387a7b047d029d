#include "gateway/session/pacer.h"

#include "base/alloc.h"
#include "gateway/backends/exposure.h"

/* The game sends up to 40 sections in a tick at 360 a second: a ninth of a second's worth. */
enum { LAN_PER_S = 1280, INTERNET_PER_S = 360, BURSTS_PER_S = 9 };

struct hg_paced {
	STAILQ_ENTRY(hg_paced) entry;
	bool is_section;
	size_t len;
	uint8_t bytes[];
};

int64_t hg_pacer_rate_for(const union hg_address *address)
{
	return hg_address_is_loopback(address)  ? 0
	       : hg_exposure_is_on_lan(address) ? LAN_PER_S
						: INTERNET_PER_S;
}

static double burst(const struct hg_pacer *pacer)
{
	return HG_MAX(pacer->per_s / BURSTS_PER_S, 2);
}

void hg_pacer_init(struct hg_pacer *pacer, int64_t sections_per_s, uint64_t now_ms)
{
	*pacer = (struct hg_pacer){ .per_s = (double)sections_per_s, .at_ms = now_ms };
	pacer->allowance = burst(pacer);
	STAILQ_INIT(&pacer->frames);
}

static void drop_first(struct hg_pacer *pacer)
{
	struct hg_paced *first = STAILQ_FIRST(&pacer->frames);

	STAILQ_REMOVE_HEAD(&pacer->frames, entry);
	pacer->bytes -= first->len;
	pacer->sections -= first->is_section;
	free(first);
}

void hg_pacer_fini(struct hg_pacer *pacer)
{
	while (!STAILQ_EMPTY(&pacer->frames))
		drop_first(pacer);
}

static bool may_go(struct hg_pacer *pacer, bool is_section, uint64_t now_ms)
{
	double earned = (double)(now_ms - pacer->at_ms) * pacer->per_s / 1000;

	pacer->allowance = HG_MIN(pacer->allowance + earned, burst(pacer));
	pacer->at_ms = now_ms;
	if (is_section && pacer->allowance < 1)
		return false;
	pacer->allowance -= is_section;
	return true;
}

bool hg_pacer_hold(struct hg_pacer *pacer, struct hg_span frame, bool is_section, uint64_t now_ms)
{
	if (STAILQ_EMPTY(&pacer->frames) && may_go(pacer, is_section, now_ms))
		return false;

	struct hg_paced *copy = hg_resize(NULL, 1, sizeof *copy + frame.len);

	copy->is_section = is_section;
	copy->len = frame.len;
	memcpy(copy->bytes, frame.p, frame.len);
	STAILQ_INSERT_TAIL(&pacer->frames, copy, entry);
	pacer->bytes += frame.len;
	pacer->sections += is_section;
	return true;
}

void hg_pacer_release(struct hg_pacer *pacer, uint64_t now_ms, void (*send)(void *user, struct hg_span frame),
		      void *user)
{
	const struct hg_paced *first;

	while ((first = STAILQ_FIRST(&pacer->frames)) && may_go(pacer, first->is_section, now_ms)) {
		send(user, hg_span(first->bytes, first->len));
		drop_first(pacer);
	}
}
