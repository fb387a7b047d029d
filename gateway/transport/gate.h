/* The open handshakes of all the nets that share a gate, so that the caps do not grow with the workers. Any
 * thread may call these. Nets that ask at the same moment may each pass a cap by one. */
#pragma once

#include "gateway/transport/address.h"

struct hg_gate;
struct hg_site;

enum hg_admission {
	HG_ADMIT,
	HG_ADMIT_IF_PROVEN, /* its address must be shown not to be forged */
	HG_ADMIT_NONE,
};

struct hg_gate *hg_gate_new(void);
/* Once every handshake has left. Takes NULL. */
void hg_gate_free(struct hg_gate *gate);

enum hg_admission hg_gate_judge(struct hg_gate *gate, const union hg_address *peer);
/* Counts a handshake until the result is handed back. */
struct hg_site *hg_gate_enter(struct hg_gate *gate, const union hg_address *peer);
void hg_gate_leave(struct hg_gate *gate, struct hg_site *site);
