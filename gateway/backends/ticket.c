/* A ticket is a `struct head`, the backend's data if that fits, and an HMAC-SHA256 of both. Data that does
 * not fit waits in a record. Another record marks a ticket as used. Both go once the ticket has expired. */
#include "gateway/backends/ticket.h"

#include <endian.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/queue.h>

#include "base/alloc.h"

#define MAGIC "hygate\0\1" /* its last byte is the version */
#define KIND "ticket"

enum { KEY_BYTES = 32, MAC_BYTES = 32, NONCE_BYTES = 12, RECORD_KEY_BYTES = 64 };
/* Another gateway's clock may differ by this much. */
enum { SKEW_S = 60 };

struct head {
	uint8_t magic[sizeof MAGIC - 1];
	uint8_t expires_s[8]; /* big-endian */
	uint8_t nonce[NONCE_BYTES];
	uint8_t uuid[HG_UUID_BYTES];
	uint8_t moves, has_stored_data;
	char backend[HG_BACKEND_NAME_BYTES];
};

/* A record that is to be deleted. The rate at which players are moved bounds their number. */
struct pending {
	STAILQ_ENTRY(pending) entry;
	int64_t expires_s;
	char key[RECORD_KEY_BYTES];
};

struct hg_tickets {
	struct hg_records *records;
	pthread_mutex_t redeeming; /* makes the check for a use and the mark of it one step */
	pthread_mutex_t lock;      /* for what follows */
	uint8_t key[KEY_BYTES];
	STAILQ_HEAD(, pending) pending;
};

static void on_key(void *user, const char *key, const json_t *value)
{
	struct hg_tickets *tickets = user;
	struct hg_buf bytes = { 0 };

	pthread_mutex_lock(&tickets->lock);
	if (!strcmp(key, KIND) && json_is_string(value) &&
	    hg_hex_decode(&bytes, hg_span_of(json_string_value(value))) && bytes.len == KEY_BYTES)
		memcpy(tickets->key, bytes.p, KEY_BYTES);
	pthread_mutex_unlock(&tickets->lock);
	hg_buf_fini(&bytes);
}

static void on_record(void *user, const char *key, const json_t *value)
{
	struct hg_tickets *tickets = user;

	if (!value)
		return;

	struct pending *pending = HG_NEW(struct pending);

	pending->expires_s = json_integer_value(json_object_get(value, "expires"));
	snprintf(pending->key, sizeof pending->key, "%s", key);
	pthread_mutex_lock(&tickets->lock);
	STAILQ_INSERT_TAIL(&tickets->pending, pending, entry);
	pthread_mutex_unlock(&tickets->lock);
}

static json_t *hex_of(struct hg_span bytes)
{
	struct hg_buf hex = { 0 };

	hg_hex_encode(&hex, bytes);

	json_t *text = json_string(hg_buf_text(&hex));

	hg_buf_fini(&hex);
	return text;
}

struct hg_tickets *hg_tickets_new(struct hg_records *records)
{
	struct hg_tickets *tickets = HG_NEW(struct hg_tickets);

	tickets->records = records;
	pthread_mutex_init(&tickets->redeeming, NULL);
	pthread_mutex_init(&tickets->lock, NULL);
	STAILQ_INIT(&tickets->pending);
	if (RAND_bytes(tickets->key, KEY_BYTES) != 1)
		abort();
	/* Every gateway dates its key alike, so the first to reach the database is the one that all keep. */
	hg_records_put_as_of(records, "key", KIND, hex_of(hg_span(tickets->key, KEY_BYTES)), 1);
	hg_records_watch(records, "key", on_key, tickets);
	hg_records_watch(records, KIND, on_record, tickets);
	return tickets;
}

void hg_tickets_free(struct hg_tickets *tickets)
{
	if (!tickets)
		return;
	for (struct pending *pending; (pending = STAILQ_FIRST(&tickets->pending)); free(pending))
		STAILQ_REMOVE_HEAD(&tickets->pending, entry);
	pthread_mutex_destroy(&tickets->redeeming);
	pthread_mutex_destroy(&tickets->lock);
	free(tickets);
}

void hg_tickets_expire(struct hg_tickets *tickets, int64_t now_s)
{
	for (;;) {
		pthread_mutex_lock(&tickets->lock);

		struct pending *oldest = STAILQ_FIRST(&tickets->pending);
		bool has_expired = oldest && oldest->expires_s < now_s - SKEW_S;

		if (has_expired)
			STAILQ_REMOVE_HEAD(&tickets->pending, entry);
		pthread_mutex_unlock(&tickets->lock);
		if (!has_expired)
			return;

		/* Every gateway hears of the record, and another may have deleted it already. */
		json_t *record = hg_records_get(tickets->records, KIND, oldest->key);

		if (record)
			hg_records_put(tickets->records, KIND, oldest->key, NULL);
		json_decref(record);
		free(oldest);
	}
}

static void sign(struct hg_tickets *tickets, struct hg_span bytes, uint8_t mac[MAC_BYTES])
{
	pthread_mutex_lock(&tickets->lock);
	if (!HMAC(EVP_sha256(), tickets->key, KEY_BYTES, bytes.p, bytes.len, mac, NULL))
		abort();
	pthread_mutex_unlock(&tickets->lock);
}

static const char *record_key(const char *purpose, const struct head *head, char out[RECORD_KEY_BYTES])
{
	struct hg_buf hex = { 0 };

	hg_hex_encode(&hex, hg_span(head->nonce, NONCE_BYTES));
	snprintf(out, RECORD_KEY_BYTES, "%s:%s", purpose, hg_buf_text(&hex));
	hg_buf_fini(&hex);
	return out;
}

void hg_ticket_issue(struct hg_tickets *tickets, const struct hg_ticket *ticket, int64_t now_s,
		     struct hg_buf *out)
{
	struct head head = {
		.moves = ticket->moves,
		.has_stored_data = sizeof head + ticket->data.len + MAC_BYTES > HG_REFERRAL_BYTES,
	};
	json_int_t expires_s = now_s + HG_TICKET_SECONDS;
	size_t start = out->len;
	uint8_t mac[MAC_BYTES];
	char key[RECORD_KEY_BYTES];

	memcpy(head.magic, MAGIC, sizeof head.magic);
	memcpy(head.expires_s, &(uint64_t){ htobe64(expires_s) }, sizeof head.expires_s);
	memcpy(head.uuid, ticket->uuid, HG_UUID_BYTES);
	memcpy(head.backend, ticket->backend, strnlen(ticket->backend, sizeof head.backend));
	if (RAND_bytes(head.nonce, NONCE_BYTES) != 1)
		abort();
	hg_buf_add(out, hg_span(&head, sizeof head));
	if (head.has_stored_data)
		hg_records_put(tickets->records, KIND, record_key("data", &head, key),
			       json_pack("{sI so}", "expires", expires_s, "data",
					 hex_of(hg_buf_span(&ticket->data))));
	else
		hg_buf_add(out, hg_buf_span(&ticket->data));
	sign(tickets, hg_span_skip(hg_buf_span(out), start), mac);
	hg_buf_add(out, hg_span(mac, sizeof mac));
}

bool hg_ticket_is_claimed(struct hg_span data)
{
	return data.len >= sizeof MAGIC - 2 && !memcmp(data.p, MAGIC, sizeof MAGIC - 2);
}

static bool use_up(struct hg_tickets *tickets, const struct head *head, json_int_t expires_s)
{
	char key[RECORD_KEY_BYTES];

	pthread_mutex_lock(&tickets->redeeming);

	json_t *used = hg_records_get(tickets->records, KIND, record_key("used", head, key));

	if (!used)
		hg_records_put(tickets->records, KIND, key, json_pack("{sI}", "expires", expires_s));
	pthread_mutex_unlock(&tickets->redeeming);
	json_decref(used);
	return !used;
}

static void take_stored_data(struct hg_tickets *tickets, const struct head *head, struct hg_buf *out)
{
	char key[RECORD_KEY_BYTES];
	json_t *stored = hg_records_get(tickets->records, KIND, record_key("data", head, key));
	const char *hex = json_string_value(json_object_get(stored, "data"));

	if (hex)
		hg_hex_decode(out, hg_span_of(hex));
	hg_records_put(tickets->records, KIND, key, NULL);
	json_decref(stored);
}

static int64_t expiry_s(const struct head *head)
{
	uint64_t expires;

	memcpy(&expires, head->expires_s, sizeof expires);
	return (int64_t)be64toh(expires);
}

bool hg_ticket_is_genuine(struct hg_tickets *tickets, struct hg_span data, int64_t now_s)
{
	uint8_t mac[MAC_BYTES];
	struct head head;

	if (data.len < sizeof head + MAC_BYTES)
		return false;
	sign(tickets, hg_span(data.p, data.len - MAC_BYTES), mac);
	memcpy(&head, data.p, sizeof head);
	return !CRYPTO_memcmp(mac, data.p + data.len - MAC_BYTES, MAC_BYTES) &&
	       !memcmp(head.magic, MAGIC, sizeof head.magic) && now_s <= expiry_s(&head) &&
	       now_s >= expiry_s(&head) - HG_TICKET_SECONDS - SKEW_S;
}

bool hg_ticket_redeem(struct hg_tickets *tickets, struct hg_span data, const uint8_t *uuid, int64_t now_s,
		      struct hg_ticket *out)
{
	struct head head;

	if (!hg_ticket_is_genuine(tickets, data, now_s))
		return false;

	struct hg_span signed_part = hg_span(data.p, data.len - MAC_BYTES);

	memcpy(&head, data.p, sizeof head);
	if ((uuid && memcmp(uuid, head.uuid, HG_UUID_BYTES) != 0) || !use_up(tickets, &head, expiry_s(&head)))
		return false;
	*out = (struct hg_ticket){ .moves = head.moves };
	memcpy(out->uuid, head.uuid, HG_UUID_BYTES);
	memcpy(out->backend, head.backend, sizeof head.backend);
	if (head.has_stored_data)
		take_stored_data(tickets, &head, &out->data);
	else
		hg_buf_add(&out->data, hg_span_skip(signed_part, sizeof head));
	return true;
}
