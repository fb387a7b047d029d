#include "gateway/services/control/order.h"

/* The control socket hands this request to the alerts before it becomes an order, so only chat gets here. */
void hg_verb_events(struct hg_order *order)
{
	hg_problem(&order->problems, "events is for `hygate ctl`; staff get alerts in chat without asking");
}
