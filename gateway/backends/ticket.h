/* Tickets: the referral data with which the gateway sends a player back to itself. A ticket names an account
 * and a backend, is signed with a key in the database, lasts 60 s, and works once. Any thread may call these.
 */
#pragma once

#include "base/text.h"
#include "gateway/config/config.h"
#include "gateway/state/database/records.h"

enum { HG_TICKET_SECONDS = 60, HG_REFERRAL_BYTES = 4096 };

struct hg_tickets;

struct hg_ticket {
	uint8_t uuid[HG_UUID_BYTES];
	char backend[HG_BACKEND_NAME_BYTES + 1];
	uint8_t moves;      /* in a row, with this one, since the player was last in a world */
	struct hg_buf data; /* of a backend's own referral, for the next backend; HG_REFERRAL_BYTES at most */
};

/* Once the records are loaded. It makes the key if they have none. It is freed after they can change no more.
 */
struct hg_tickets *hg_tickets_new(struct hg_records *records);
/* Takes NULL. */
void hg_tickets_free(struct hg_tickets *tickets);
/* Deletes the records of expired tickets, whichever gateway issued them. It is to be called regularly. */
void hg_tickets_expire(struct hg_tickets *tickets, int64_t now_s);

/* Appends at most HG_REFERRAL_BYTES. */
void hg_ticket_issue(struct hg_tickets *tickets, const struct hg_ticket *ticket, int64_t now_s,
		     struct hg_buf *out);
/* Whether referral data claims to be a ticket, and so is not for a server. */
bool hg_ticket_is_claimed(struct hg_span data);
/* Whether this network has signed it, and it has not expired. It may have been used. */
bool hg_ticket_is_genuine(struct hg_tickets *tickets, struct hg_span data, int64_t now_s);
/* Uses the ticket up. False if it is forged, old, used or another account's. With NULL for the uuid, any
 * account's will do. On success the caller frees out->data. */
bool hg_ticket_redeem(struct hg_tickets *tickets, struct hg_span data, const uint8_t *uuid, int64_t now_s,
		      struct hg_ticket *out);
