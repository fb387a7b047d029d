/* What ngtcp2 does not bound or survive by itself. */
#include <malloc.h>

#include "gateway/transport/quic.h"

/* The first version with the fixes for the assertions that a client is known to reach. */
#define FIXED_VERSION 0x010400

const char *hg_quic_caveat(struct hg_error *room)
{
	if (ngtcp2_version(FIXED_VERSION))
		return NULL;
	hg_error_set(room,
		     "ngtcp2 %s has assertions that a hostile client may reach, which would stop the "
		     "gateway; a public server "
		     "should use 1.11 or later (docs/transports.md says how to build with it)",
		     ngtcp2_version(0)->version_str);
	return room->text;
}

static void *counted(void *block, void *link)
{
	((struct hg_link *)link)->library_bytes += malloc_usable_size(block);
	return block;
}

static void *on_malloc(size_t size, void *link)
{
	return counted(malloc(size), link);
}

static void *on_calloc(size_t count, size_t size, void *link)
{
	return counted(calloc(count, size), link);
}

static void on_free(void *block, void *link)
{
	((struct hg_link *)link)->library_bytes -= malloc_usable_size(block);
	free(block);
}

static void *on_realloc(void *block, size_t size, void *link)
{
	size_t before = malloc_usable_size(block);
	void *moved = realloc(block, size);

	if (moved)
		((struct hg_link *)link)->library_bytes -= before;
	return counted(moved, link);
}

ngtcp2_mem hg_quic_counted_memory(struct hg_link *link)
{
	return (ngtcp2_mem){ link, on_malloc, on_free, on_calloc, on_realloc };
}

/* Frame types, from RFC 9000 section 19. */
enum { PADDING, PING, ACK, ACK_ECN, NEW_CONNECTION_ID = 0x18, FRAME_TYPES = 0x1f };
enum { LONG_HEADER = 0x80 };

/* What follows each type: n is a number, b a number and so many bytes, 8 eight bytes, and * the rest of the
 * packet. */
/* clang-format off */
static const char *const shapes[FRAME_TYPES] = {
	/* PADDING, PING, the two ACKs after their ranges, RESET_STREAM, STOP_SENDING, CRYPTO, NEW_TOKEN */
	"", "", "", "nnn", "nnn", "nn", "nb", "b",
	/* STREAM, by its flags */
	"*", "*", "nb", "nb", "*", "*", "nnb", "nnb",
	/* MAX_DATA to STREAMS_BLOCKED */
	"n", "nn", "n", "n", "n", "nn", "n", "n",
	/* NEW_CONNECTION_ID after its id, RETIRE_CONNECTION_ID, PATH_*, the two closes, HANDSHAKE_DONE */
	"88", "n", "8", "8", "nnb", "nb", "",
};
/* clang-format on */

/* `at` is past `len` once the packet has ended too early. */
struct walk {
	uint8_t *p;
	size_t at, len;
};

static void skip(struct walk *walk, uint64_t bytes)
{
	walk->at = HG_MIN(walk->at + bytes, walk->len + 1);
}

static uint8_t byte(struct walk *walk)
{
	skip(walk, 1);
	return walk->at <= walk->len ? walk->p[walk->at - 1] : 0;
}

static uint64_t number(struct walk *walk)
{
	uint8_t first = byte(walk);
	uint64_t value = first & 0x3f;

	for (int more = (1 << (first >> 6)) - 1; more; more--)
		value = value << 8 | byte(walk);
	return value;
}

static void skip_fields(struct walk *walk, const char *shape)
{
	for (; *shape; shape++) {
		uint64_t value = *shape == '*' ? walk->len : *shape == '8' ? 8 : number(walk);

		if (*shape != 'n')
			skip(walk, value);
	}
}

static void skip_ack_ranges(struct walk *walk)
{
	skip_fields(walk, "nn");
	for (uint64_t numbers = 1 + 2 * number(walk); numbers && walk->at < walk->len; numbers--)
		number(walk);
}

/* ngtcp2 retires a new id at once if its number was withdrawn before, and aborts if it does that twice. Even
 * an honest peer's retransmission can cause it. Such an id is of no use, so its frame becomes a PING. */
static void defuse_stale_ids(struct hg_quic *quic, struct walk walk)
{
	while (walk.at < walk.len) {
		size_t start = walk.at;
		uint8_t type = byte(&walk);
		uint64_t sequence = 0, retire_below = 0;

		if (type >= FRAME_TYPES) /* ngtcp2 ends the connection here */
			return;
		if (type == ACK || type == ACK_ECN) {
			skip_ack_ranges(&walk);
		} else if (type == NEW_CONNECTION_ID) {
			sequence = number(&walk);
			retire_below = number(&walk);
			skip(&walk, byte(&walk));
		}
		skip_fields(&walk, shapes[type]);
		if (type != NEW_CONNECTION_ID || walk.at > walk.len)
			continue;
		if (sequence < quic->retired_below) {
			memset(walk.p + start, PADDING, walk.at - start);
			walk.p[start] = PING;
		} else {
			quic->retired_below = HG_MAX(quic->retired_below, retire_below);
		}
	}
}

static _Thread_local struct hg_quic *guarded;

void hg_quic_guard(struct hg_quic *quic)
{
	guarded = quic;
}

int hg_quic_decrypt(uint8_t *plain, const ngtcp2_crypto_aead *aead, const ngtcp2_crypto_aead_ctx *context,
		    const uint8_t *sealed, size_t len, const uint8_t *nonce, size_t nonce_len,
		    const uint8_t *header, size_t header_len)
{
	int error = ngtcp2_crypto_decrypt_cb(plain, aead, context, sealed, len, nonce, nonce_len, header,
					     header_len);

	if (NGTCP2_VERSION_NUM < FIXED_VERSION && !error && !(header[0] & LONG_HEADER))
		defuse_stale_ids(guarded, (struct walk){ plain, 0, len - aead->max_overhead });
	return error;
}
