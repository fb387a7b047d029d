#include "net/quic/steering.h"

#include <linux/filter.h>
#include <poll.h>
#include <unistd.h>

#include "net/quic/quic.h"

enum {
	KIND_BITS = 0xb0, /* of the first byte: the header's form, and a long header's type */
	INITIAL_KIND = 0x80,
	FORWARD_BUFFER_BYTES = 4 << 20,
	MAX_INSTRUCTIONS = 32 + 3 * HG_MAX_SLOTS,
};

bool hg_slot_is_served(const struct hg_port_slot *slot)
{
	struct pollfd writer = { .fd = slot->writer };

	return slot->writer >= 0 && !(poll(&writer, 1, 0) > 0 && writer.revents & POLLHUP);
}

bool hg_slot_claim(struct hg_listener *listener, size_t index, size_t share)
{
	struct hg_port_slot *slot = &listener->slots[index];
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair))
		return false;
	setsockopt(pair[1], SOL_SOCKET, SO_SNDBUF, &(int){ FORWARD_BUFFER_BYTES }, sizeof(int));
	if (slot->writer >= 0)
		close(slot->writer);
	*slot = (struct hg_port_slot){ .fd = slot->fd, .reader = pair[0], .writer = pair[1], .share = share };
	listener->slot_of[share] = index;
	return true;
}

static void emit(struct sock_fprog *program, unsigned code, uint32_t k, uint8_t if_true, uint8_t if_false)
{
	program->filter[program->len++] = (struct sock_filter){ code, if_true, if_false, k };
}

/* Emits code that returns the accumulator if it is a served slot. */
static void emit_served(struct sock_fprog *program, const struct hg_listener *listener)
{
	for (size_t first = 0, end; first < listener->slot_count; first = end + 1) {
		for (end = first; end < listener->slot_count && hg_slot_is_served(&listener->slots[end]);)
			end++;
		if (end == first)
			continue;
		emit(program, BPF_JMP | BPF_JGE | BPF_K, first, 0, 2);
		emit(program, BPF_JMP | BPF_JGE | BPF_K, end, 1, 0);
		emit(program, BPF_RET | BPF_A, 0, 0, 0);
	}
}

/* Emits code that spreads the accumulator's values over this process's slots. */
static void emit_own(struct sock_fprog *program, const struct hg_listener *listener)
{
	emit(program, BPF_ALU | BPF_MOD | BPF_K, listener->shares, 0, 0);
	for (size_t share = 0; share < listener->shares; share++) {
		size_t slot = listener->slot_of[share];
		bool is_last = share + 1 == listener->shares;

		if (!is_last && listener->slot_of[share + 1] == slot + 1)
			continue;
		if (!is_last)
			emit(program, BPF_JMP | BPF_JGT | BPF_K, share, 2, 0);
		emit(program, BPF_ALU | BPF_ADD, slot - share, 0, 0);
		emit(program, BPF_RET | BPF_A, 0, 0, 0);
	}
}

/* The program goes by the destination connection id, not by the sender's address, which may change.
 * A PROXY header hides the id, and goes to share 0, which hands its payload over. */
bool hg_steering_attach(const struct hg_listener *listener)
{
	enum { TO_OWN = 13 };
	struct sock_filter code[MAX_INSTRUCTIONS] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		/* Version 1 of the header starts with PROX, and version 2 with two line ends. */
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0x50524f58, 1, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0x0d0a0d0a, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, listener->slot_of[0]), BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, HG_QUIC_LONG_HEADER, 0, 10),
		BPF_STMT(BPF_ALU | BPF_AND | BPF_K, KIND_BITS),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, INITIAL_KIND, 0, 6),
		/* An Initial packet names a slot only if its id has our length and our mark. */
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 5),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, HG_QUIC_ID_BYTES, 0, 2),
		BPF_STMT(BPF_LD | BPF_H | BPF_ABS, 7), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, HG_ID_MARK, 2, 0),
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 6), [TO_OWN] = BPF_STMT(BPF_JMP | BPF_JA, 0),
		BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 6),                                /* a long header */
		BPF_STMT(BPF_JMP | BPF_JA, 1), BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 1), /* a short one */
	};
	struct sock_fprog program = { TO_OWN + 4, code };

	emit_served(&program, listener);
	code[TO_OWN].k = program.len - TO_OWN - 1;
	emit_own(&program, listener);
	return !setsockopt(listener->slots[0].fd, SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, &program,
			   sizeof program);
}

int hg_steering_slot(struct hg_span datagram, struct hg_span id)
{
	if (!id.len)
		return -1;
	if ((datagram.p[0] & KIND_BITS) != INITIAL_KIND)
		return id.p[0];
	return id.len == HG_QUIC_ID_BYTES && (id.p[1] << 8 | id.p[2]) == HG_ID_MARK ? id.p[0] : -1;
}

bool hg_slot_forward(const struct hg_port_slot *slot, struct hg_forwarded *about, struct hg_span datagram)
{
	/* An iovec has no const, though sendmsg() only reads it. */
	union {
		const void *given;
		void *writable;
	} bytes = { datagram.p };
	struct iovec parts[] = { { about, sizeof *about }, { bytes.writable, datagram.len } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = HG_COUNT(parts) };

	return sendmsg(slot->writer, &message, MSG_NOSIGNAL) >= 0 || hg_slot_is_served(slot);
}

bool hg_slot_receive(const struct hg_port_slot *slot, struct hg_forwarded *about, uint8_t *room,
		     size_t room_bytes, struct hg_span *datagram)
{
	struct iovec parts[] = { { about, sizeof *about }, { room, room_bytes } };
	ssize_t len = readv(slot->reader, parts, HG_COUNT(parts));

	if (len <= (ssize_t)sizeof *about)
		return false;
	*datagram = hg_span(room, len - sizeof *about);
	return true;
}
