/* Which player is behind each UDP port of a balancer. One listener's workers share the table.
 *
 * Most balancers send a header only with a flow's first datagram, and relay the later ones as they are, so a
 * player can write a header of their own. The first header of a flow therefore stands until the flow has been
 * silent for longer than a balancer keeps one. A header that contradicts it may be a forgery or a port that
 * was reused early. The two look alike, so such a flow names nobody. */
#pragma once

#include "net/address.h"

enum {
	HG_MAX_FLOWS = 1 << 17, /* the one that has been silent longest makes room */
	/* nginx keeps a silent flow for ten minutes, and our keep-alives may prolong that by one. */
	HG_FLOW_IDLE_MS = 12 * 60000,
};

enum hg_flow_state { HG_FLOW_UNKNOWN, HG_FLOW_KNOWN, HG_FLOW_DISPUTED };

struct hg_flows;

struct hg_flows *hg_flows_new(void);
/* Takes NULL. */
void hg_flows_free(struct hg_flows *flows);
/* Notes what a header from `sender` says. */
void hg_flows_learn(struct hg_flows *flows, const union hg_address *sender, const union hg_address *player,
		    uint64_t now_ms);
/* Keeps the flow alive, and writes *player only if it is known. */
enum hg_flow_state hg_flows_find(struct hg_flows *flows, const union hg_address *sender,
				 union hg_address *player, uint64_t now_ms);
/* These carry the table to another process of this machine, through an empty file. The first sets errno on
 * failure, and the second fills an empty table that no other thread has yet. */
bool hg_flows_save(struct hg_flows *flows, int fd);
void hg_flows_load(struct hg_flows *flows, int fd);
