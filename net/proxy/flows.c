#include "net/proxy/flows.h"

#include <pthread.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/table.h"

struct flow {
	union hg_address sender, player;
	bool is_disputed;
	uint64_t heard_ms;
	TAILQ_ENTRY(flow) in_order;
};

/* A change of this layout needs a new version in net/upgrade.c. */
struct saved_flow {
	union hg_address sender, player;
	uint64_t heard_ms, is_disputed;
};

struct hg_flows {
	pthread_mutex_t lock;
	struct hg_table by_sender;
	TAILQ_HEAD(, flow) order; /* the one that has been silent longest is first */
};

/* The kernel fills in a socket address whole, so equal senders have equal bytes. */
static struct hg_span key_of(const union hg_address *sender)
{
	return hg_span(sender, hg_address_size(sender));
}

static void forget(struct hg_flows *flows, struct flow *flow)
{
	hg_table_remove(&flows->by_sender, key_of(&flow->sender));
	TAILQ_REMOVE(&flows->order, flow, in_order);
	free(flow);
}

struct hg_flows *hg_flows_new(void)
{
	struct hg_flows *flows = HG_NEW(struct hg_flows);

	pthread_mutex_init(&flows->lock, NULL);
	TAILQ_INIT(&flows->order);
	return flows;
}

void hg_flows_free(struct hg_flows *flows)
{
	if (!flows)
		return;
	for (struct flow *flow = TAILQ_FIRST(&flows->order), *next; flow; flow = next) {
		next = TAILQ_NEXT(flow, in_order);
		free(flow);
	}
	hg_table_fini(&flows->by_sender);
	pthread_mutex_destroy(&flows->lock);
	free(flows);
}

static struct flow *touch(struct hg_flows *flows, const union hg_address *sender, uint64_t now_ms)
{
	struct flow *flow = hg_table_get(&flows->by_sender, key_of(sender));

	if (!flow)
		return NULL;
	if (now_ms > flow->heard_ms + HG_FLOW_IDLE_MS) {
		forget(flows, flow);
		return NULL;
	}
	flow->heard_ms = now_ms;
	TAILQ_REMOVE(&flows->order, flow, in_order);
	TAILQ_INSERT_TAIL(&flows->order, flow, in_order);
	return flow;
}

void hg_flows_learn(struct hg_flows *flows, const union hg_address *sender, const union hg_address *player,
		    uint64_t now_ms)
{
	pthread_mutex_lock(&flows->lock);
	struct flow *flow = touch(flows, sender, now_ms);

	if (flow) {
		union hg_address same_port = *player;

		/* A player who comes back from another port is still at the same address. */
		*(player->any.sa_family == AF_INET ? &same_port.v4.sin_port : &same_port.v6.sin6_port) =
			htons(hg_address_port(&flow->player));
		flow->is_disputed |= !hg_address_equal(&flow->player, &same_port);
	} else {
		if (flows->by_sender.count == HG_MAX_FLOWS)
			forget(flows, TAILQ_FIRST(&flows->order));
		flow = HG_NEW(struct flow);
		*flow = (struct flow){ .sender = *sender, .player = *player, .heard_ms = now_ms };
		hg_table_put(&flows->by_sender, key_of(&flow->sender), flow);
		TAILQ_INSERT_TAIL(&flows->order, flow, in_order);
	}
	pthread_mutex_unlock(&flows->lock);
}

enum hg_flow_state hg_flows_find(struct hg_flows *flows, const union hg_address *sender,
				 union hg_address *player, uint64_t now_ms)
{
	pthread_mutex_lock(&flows->lock);
	const struct flow *flow = touch(flows, sender, now_ms);
	enum hg_flow_state state = HG_FLOW_UNKNOWN;

	if (flow)
		state = flow->is_disputed ? HG_FLOW_DISPUTED : HG_FLOW_KNOWN;
	if (state == HG_FLOW_KNOWN)
		*player = flow->player;
	pthread_mutex_unlock(&flows->lock);
	return state;
}

bool hg_flows_save(struct hg_flows *flows, int fd)
{
	struct hg_buf bytes = { 0 };

	pthread_mutex_lock(&flows->lock);
	for (struct flow *flow = TAILQ_FIRST(&flows->order); flow; flow = TAILQ_NEXT(flow, in_order)) {
		struct saved_flow saved = { flow->sender, flow->player, flow->heard_ms, flow->is_disputed };

		hg_buf_add(&bytes, hg_span(&saved, sizeof saved));
	}
	pthread_mutex_unlock(&flows->lock);
	bool ok = !bytes.len || write(fd, bytes.p, bytes.len) == (ssize_t)bytes.len;

	hg_buf_fini(&bytes);
	return ok;
}

void hg_flows_load(struct hg_flows *flows, int fd)
{
	struct saved_flow saved;

	for (size_t i = 0; i < HG_MAX_FLOWS; i++) {
		if (pread(fd, &saved, sizeof saved, (off_t)(i * sizeof saved)) != sizeof saved)
			return;
		hg_flows_learn(flows, &saved.sender, &saved.player, saved.heard_ms);
		touch(flows, &saved.sender, saved.heard_ms)->is_disputed = saved.is_disputed;
	}
}
