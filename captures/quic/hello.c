#include "captures/quic/hello.h"

#include "captures/quic/cursor.h"

enum { MAX_MESSAGE_BYTES = 16 << 10, MAX_HELD_BYTES = 1 << 20, VERSION_BYTES = 2, ALPN_EXTENSION = 16 };

static const uint8_t message_types[HG_QUIC_MESSAGES] = { 1, 2, 8 };

static void drop_partial(struct hg_quic_hello *hello, size_t message)
{
	hg_reassembly_fini(&hello->partial[message].order);
	hg_buf_fini(&hello->partial[message].bytes);
	hello->partial[message].order.next = 0;
}

void hg_quic_hello_fini(struct hg_quic_hello *hello)
{
	for (size_t i = 0; i < HG_QUIC_MESSAGES; i++)
		drop_partial(hello, i);
}

static void set_alpn(struct hg_quic_hello *hello, struct hg_span name)
{
	static const char game[] = "hytale/";
	size_t len = HG_MIN(name.len, sizeof hello->alpn - 1);

	for (size_t i = 0; i < len; i++)
		hello->alpn[i] = (char)(name.p[i] >= ' ' && name.p[i] <= '~' ? name.p[i] : '?');
	hello->alpn[len] = '\0';
	hello->is_game = !strncmp(hello->alpn, game, sizeof game - 1);
}

static void read_alpn(struct hg_quic_hello *hello, struct hg_span extension)
{
	struct hg_quic_cursor in = { extension, false };
	struct hg_quic_cursor names = { hg_quic_take_vector(&in, 2), false };

	set_alpn(hello, hg_quic_take_vector(&names, 1));
	hello->alpn_is_sure = !names.rest.len;
	while (names.rest.len && !hello->is_game)
		set_alpn(hello, hg_quic_take_vector(&names, 1));
}

static void read_extensions(struct hg_quic_hello *hello, struct hg_quic_cursor *message)
{
	struct hg_quic_cursor in = { hg_quic_take_vector(message, 2), false };

	while (in.rest.len) {
		uint64_t type = hg_quic_take_number(&in, 2);
		struct hg_span extension = hg_quic_take_vector(&in, 2);

		if (type == ALPN_EXTENSION)
			read_alpn(hello, extension);
	}
}

static bool read_message(struct hg_quic_hello *hello, enum hg_quic_message message, struct hg_span body)
{
	struct hg_quic_cursor in = { body, false };

	if (message == HG_QUIC_EXTENSIONS) {
		read_extensions(hello, &in);
		hello->alpn_is_sure = true;
		return true;
	}
	hg_quic_take(&in, VERSION_BYTES);

	struct hg_span random = hg_quic_take(&in, HG_QUIC_RANDOM_BYTES);

	hg_quic_take_vector(&in, 1); /* session id */
	if (in.failed)
		return false;
	if (message == HG_QUIC_SERVER_HELLO) {
		hello->suite = (uint16_t)hg_quic_take_number(&in, 2);
		return !in.failed;
	}
	memcpy(hello->random, random.p, sizeof hello->random);
	hg_quic_take_vector(&in, 2); /* cipher suites */
	hg_quic_take_vector(&in, 1); /* compression methods */
	read_extensions(hello, &in);
	return true;
}

static void append(void *buf, struct hg_span bytes)
{
	hg_buf_add(buf, bytes);
}

bool hg_quic_hello_add(struct hg_quic_hello *hello, enum hg_quic_level level, enum hg_dir dir,
		       uint64_t offset, struct hg_span bytes)
{
	enum hg_quic_message message = dir == HG_INBOUND ? HG_QUIC_CLIENT_HELLO : HG_QUIC_SERVER_HELLO;

	if (level == HG_QUIC_LEVEL_HANDSHAKE && dir == HG_OUTBOUND)
		message = HG_QUIC_EXTENSIONS;
	else if (level != HG_QUIC_LEVEL_INITIAL)
		return false;

	struct hg_reassembly *order = &hello->partial[message].order;
	struct hg_buf *start = &hello->partial[message].bytes;

	if (hello->has[message] || offset >= MAX_MESSAGE_BYTES ||
	    (offset > order->next && order->held_bytes > MAX_HELD_BYTES))
		return false;
	bytes.len = HG_MIN(bytes.len, MAX_MESSAGE_BYTES - offset);
	hg_reassembly_add(order, offset, bytes, append, start);

	struct hg_quic_cursor in = { hg_buf_span(start), false };
	uint64_t type = hg_quic_take_number(&in, 1);
	struct hg_span body = hg_quic_take_vector(&in, 3);

	if (in.failed)
		return false;
	hello->has[message] = type == message_types[message] && read_message(hello, message, body);
	drop_partial(hello, message);
	return hello->has[message];
}
