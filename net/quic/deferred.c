/* A step of a handshake takes as long as fifty packets of play, and a crowd or a flood brings hundreds at
 * once. So handshakes get a slice of each turn of the loop. Their other datagrams wait here, in order, while
 * the established links are served. */
#include "base/alloc.h"
#include "net/quic/quic.h"

enum {
	SLICE_NS = 500000,
	/* This is as much as a socket holds. Beyond it a datagram is lost, as it would be there. */
	MAX_BYTES = 4 << 20,
	/* Only a server's answers get this further room, so that a flood on a listener cannot make probes and
	 * moves fail. */
	DIALLED_BYTES = 1 << 20,
};

struct hg_deferred_datagram {
	TAILQ_ENTRY(hg_deferred_datagram) entry;
	hg_datagram_fn *take;
	void *user;
	struct hg_path path;
	size_t len;
	uint8_t bytes[];
};

static void take_timed(struct hg_net *net, hg_datagram_fn *take, void *user, struct hg_path *path,
		       struct hg_span datagram)
{
	uint64_t start = uv_hrtime();

	take(user, path, datagram);
	net->deferred.spent_ns += uv_hrtime() - start;
}

void hg_deferred_offer(struct hg_net *net, bool is_dialled, hg_datagram_fn *take, void *user,
		       struct hg_path *path, struct hg_span datagram)
{
	struct hg_deferred_queue *deferred = &net->deferred;
	size_t bytes = sizeof(struct hg_deferred_datagram) + datagram.len;

	hg_net_wake(net);
	if (!net->is_gateway || (!deferred->bytes && deferred->spent_ns < SLICE_NS)) {
		take_timed(net, take, user, path, datagram);
		return;
	}
	if (deferred->bytes + bytes > MAX_BYTES + (is_dialled ? DIALLED_BYTES : 0))
		return;

	struct hg_deferred_datagram *it = hg_resize(NULL, 1, bytes);

	*it = (struct hg_deferred_datagram){ .take = take, .user = user, .path = *path, .len = datagram.len };
	memcpy(it->bytes, datagram.p, datagram.len);
	TAILQ_INSERT_TAIL(&deferred->queue, it, entry);
	deferred->bytes += bytes;
}

static void unlink_datagram(struct hg_deferred_queue *deferred, struct hg_deferred_datagram *it)
{
	TAILQ_REMOVE(&deferred->queue, it, entry);
	deferred->bytes -= sizeof *it + it->len;
}

bool hg_deferred_work(struct hg_net *net)
{
	struct hg_deferred_queue *deferred = &net->deferred;

	for (deferred->spent_ns = 0; deferred->bytes && deferred->spent_ns < SLICE_NS;) {
		struct hg_deferred_datagram *it = TAILQ_FIRST(&deferred->queue);

		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): TAILQ_REMOVE() has moved the head on */
		unlink_datagram(deferred, it);
		take_timed(net, it->take, it->user, &it->path, hg_span(it->bytes, it->len));
		free(it);
	}
	return deferred->bytes;
}

void hg_deferred_forget(struct hg_net *net, const void *user)
{
	for (struct hg_deferred_datagram *it = TAILQ_FIRST(&net->deferred.queue), *next; it; it = next) {
		next = TAILQ_NEXT(it, entry);
		if (it->user != user)
			continue;
		unlink_datagram(&net->deferred, it);
		free(it);
	}
}
