/* Tickets. The first piece describes a ticket to issue. Each later one is offered as a ticket, and is then
 * laid over the issued one, which must be refused unless that changes nothing. */
#include "gateway/backends/ticket.h"
#include "tests/fuzz/fuzz.h"

#define NOW_S (FUZZ_START_US / 1000000)

static void offer_changed(struct hg_tickets *tickets, struct hg_span issued, struct hg_span piece)
{
	struct hg_buf changed = { 0 };
	struct hg_ticket got;

	assert_false(hg_ticket_redeem(tickets, piece, NULL, NOW_S, &got));
	hg_buf_add(&changed, issued);

	size_t at = fuzz_take(&piece, 2) % issued.len;

	changed.len -= fuzz_take(&piece, 1) % issued.len;
	for (size_t i = 0; i < piece.len && at + i < changed.len; i++)
		changed.p[at + i] ^= piece.p[i];
	assert_int_equal(hg_ticket_is_genuine(tickets, hg_buf_span(&changed), NOW_S),
			 hg_span_equal(hg_buf_span(&changed), issued));
	hg_buf_fini(&changed);
}

static void redeem_once(struct hg_tickets *tickets, struct hg_span issued, const struct hg_ticket *sent,
			int64_t age_s)
{
	uint8_t other[HG_UUID_BYTES] = { (uint8_t)~sent->uuid[0] };
	struct hg_ticket got;

	assert_false(hg_ticket_redeem(tickets, issued, other, NOW_S, &got));
	assert_int_equal(hg_ticket_redeem(tickets, issued, sent->uuid, NOW_S + age_s, &got),
			 age_s <= HG_TICKET_SECONDS);
	if (age_s > HG_TICKET_SECONDS)
		return;
	assert_int_equal(got.moves, sent->moves);
	assert_string_equal(got.backend, sent->backend);
	assert_true(hg_span_equal(hg_buf_span(&got.data), hg_buf_span(&sent->data)));
	hg_buf_fini(&got.data);
	assert_false(hg_ticket_redeem(tickets, issued, sent->uuid, NOW_S + age_s, &got));
}

void fuzz_run(struct hg_span *pieces, size_t count)
{
	struct hg_records *records = hg_records_new();
	struct hg_tickets *tickets = hg_tickets_new(records);
	int64_t age_s = (int64_t)fuzz_take(pieces, 1);
	struct hg_ticket sent = { .moves = (uint8_t)fuzz_take(pieces, 1) };
	struct hg_buf issued = { 0 };

	for (size_t i = 0; i < HG_UUID_BYTES; i++)
		sent.uuid[i] = (uint8_t)fuzz_take(pieces, 1);
	for (size_t i = 0; i < HG_BACKEND_NAME_BYTES; i++)
		sent.backend[i] = (char)fuzz_take(pieces, 1);
	hg_buf_add(&sent.data, fuzz_take_span(pieces, HG_REFERRAL_BYTES));
	hg_ticket_issue(tickets, &sent, NOW_S, &issued);
	assert_in_range(issued.len, 1, HG_REFERRAL_BYTES);
	assert_true(hg_ticket_is_claimed(hg_buf_span(&issued)));
	for (size_t i = 1; i < count; i++)
		offer_changed(tickets, hg_buf_span(&issued), pieces[i]);
	redeem_once(tickets, hg_buf_span(&issued), &sent, age_s);
	/* A later ticket sweeps the first one's records away. */
	hg_ticket_issue(tickets, &sent, NOW_S + age_s, &issued);
	hg_buf_fini(&issued);
	hg_buf_fini(&sent.data);
	hg_records_free(records);
	hg_tickets_free(tickets);
}

void fuzz_make_seeds(void)
{
	static const size_t sizes[] = { 0, 100, HG_REFERRAL_BYTES - 80, HG_REFERRAL_BYTES + 80 };

	for (size_t i = 0; i < HG_COUNT(sizes); i++) {
		seed_number(1, 1);
		seed_noise(sizes[i]);
		seed_next_piece();
		seed_noise(i * 60);
		seed_end();
	}
}
