#include "gateway/transport/gate.h"

#include <pthread.h>

#include "base/alloc.h"
#include "base/table.h"

enum {
	MAX_HANDSHAKES = 1024,
	MAX_SITE_HANDSHAKES = 128,
	/* Forged senders can fill only this part of either cap. */
	UNPROVEN_HANDSHAKES = 256,
	UNPROVEN_SITE_HANDSHAKES = 32,
};

struct hg_site {
	union hg_address address;
	size_t handshakes;
};

struct hg_gate {
	pthread_mutex_t lock;
	struct hg_table sites; /* those with an open handshake */
	size_t handshakes;
};

struct hg_gate *hg_gate_new(void)
{
	struct hg_gate *gate = HG_NEW(struct hg_gate);

	pthread_mutex_init(&gate->lock, NULL);
	return gate;
}

void hg_gate_free(struct hg_gate *gate)
{
	if (!gate)
		return;
	hg_table_fini(&gate->sites);
	pthread_mutex_destroy(&gate->lock);
	free(gate);
}

enum hg_admission hg_gate_judge(struct hg_gate *gate, const union hg_address *peer)
{
	pthread_mutex_lock(&gate->lock);

	const struct hg_site *site = hg_table_get(&gate->sites, hg_address_site(peer));
	size_t all = gate->handshakes, own = site ? site->handshakes : 0;

	pthread_mutex_unlock(&gate->lock);
	if (all >= MAX_HANDSHAKES || own >= MAX_SITE_HANDSHAKES)
		return HG_ADMIT_NONE;
	return all >= UNPROVEN_HANDSHAKES || own >= UNPROVEN_SITE_HANDSHAKES ? HG_ADMIT_IF_PROVEN : HG_ADMIT;
}

struct hg_site *hg_gate_enter(struct hg_gate *gate, const union hg_address *peer)
{
	pthread_mutex_lock(&gate->lock);

	struct hg_site *site = hg_table_get(&gate->sites, hg_address_site(peer));

	if (!site) {
		site = HG_NEW(struct hg_site);
		site->address = *peer;
		hg_table_put(&gate->sites, hg_address_site(&site->address), site);
	}
	site->handshakes++;
	gate->handshakes++;
	pthread_mutex_unlock(&gate->lock);
	return site;
}

void hg_gate_leave(struct hg_gate *gate, struct hg_site *site)
{
	pthread_mutex_lock(&gate->lock);
	gate->handshakes--;
	if (!--site->handshakes)
		free(hg_table_remove(&gate->sites, hg_address_site(&site->address)));
	pthread_mutex_unlock(&gate->lock);
}
