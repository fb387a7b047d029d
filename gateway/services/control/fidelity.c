/* The verb that says how well the schemas fit. */
#include "gateway/services/fidelity.h"

#include "gateway/services/control/order.h"

void hg_verb_fidelity(struct hg_order *order)
{
	hg_fidelity_list(order->gateway, order->rows);
	if (!json_array_size(order->rows))
		hg_error_set(&order->note, "No packet of a known build has come since the gateway started.");
}

void hg_finish_fidelity(struct hg_order *order)
{
	hg_forward_sum_rows(order, "build", "packet");
}
