/* How an upgrade carries the old processes' counts to the newest. Both calls are for the admin thread, and do
 * nothing without gateway.metrics. */
#pragma once

#include "gateway/service.h"

/* In an old process: sends what has been counted since the last call. The last counts follow when the service
 * closes, on the channel of the latest call. */
void hg_metrics_send_counts(struct hg_gateway *gateway, int channel);
/* In the newest process: takes up the counts among what an old one has sent. */
void hg_metrics_take_counts(struct hg_gateway *gateway, const struct hg_handover *heard);
