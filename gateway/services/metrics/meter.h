/* A worker's meter. The worker counts without locks, and publishes a copy four times a second. Readers see
 * only the copy, so they cost a worker nothing and never wait for one. */
#pragma once

#include "gateway/services/metrics/figures.h"

enum { HG_METER_RULES = 1024, HG_METER_STUCK_MS = 3000 };

/* The names outlive it. */
struct hg_meter *hg_meter_new(struct hg_packet_names *names);
/* After its worker's thread has ended. */
void hg_meter_free(struct hg_meter *meter);

/* On the worker's thread. */
void hg_meter_attach(struct hg_meter *meter, struct hg_worker *worker);
void hg_meter_detach(struct hg_meter *meter);

/* From any thread. Adds what was last published to the sum. */
void hg_meter_read(struct hg_meter *meter, struct hg_figures *sum);
/* Whether the worker's loop has not come round for HG_METER_STUCK_MS. */
bool hg_meter_is_stuck(const struct hg_meter *meter);
