/* Whom an order may act on: nobody whose role is equal to the giver's, or higher. */
#include "base/alloc.h"
#include "gateway/services/control/order.h"
#include "gateway/services/history/events.h"

enum hg_staff_role hg_online_role(struct hg_gateway *gateway, const struct hg_online *player)
{
	uint8_t uuid[HG_UUID_BYTES];

	return hg_uuid_parse(hg_span_of(player->uuid), uuid) ? hg_staff_role_of(gateway->staff, uuid)
							     : HG_STAFF_NONE;
}

static bool is_beyond(const struct hg_order *order, enum hg_staff_role role)
{
	return !order->is_owner && role && role >= order->role;
}

bool hg_order_may_act_on(struct hg_order *order, const struct hg_online *player)
{
	enum hg_staff_role role = hg_online_role(order->gateway, player);

	return !is_beyond(order, role) ||
	       hg_order_deny(order, "%s has the role %s, and you may act only on lower roles",
			     player->name[0] ? player->name : player->uuid, hg_staff_role_name(role));
}

struct presence {
	const uint8_t *uuid;
	json_t *addresses;
};

static void add_present_address(struct hg_session *session, void *user)
{
	const struct presence *presence = user;
	const struct hg_conn *conn = hg_session_conn(session);

	if (!memcmp(conn->uuid, presence->uuid, HG_UUID_BYTES))
		json_array_append_new(presence->addresses, json_string(conn->ip));
}

/* Where the member is now, and where the history has seen them. */
static bool find_addresses(struct hg_order *order, const uint8_t *uuid, json_t *addresses)
{
	struct hg_events *events = hg_service_state(order->gateway, &hg_history_service);
	json_t *neighbours = json_array();
	char text[HG_UUID_TEXT_BYTES];
	struct hg_error err;

	hg_uuid_format(uuid, text);

	bool ok = hg_history_addresses(&events->history, text, addresses, neighbours, &err);

	if (!ok)
		hg_problem(&order->problems, "cannot tell whether staff play from there: %s", err.text);
	hg_visit_sessions(order, add_present_address, &(struct presence){ uuid, addresses });
	json_decref(neighbours);
	return ok;
}

static bool covers(const struct hg_sanction_target *target, const char *name, const uint8_t *uuid,
		   const json_t *addresses)
{
	if (target->form != HG_SANCTION_ON_RANGE)
		return hg_sanction_target_covers(target, "", name, uuid);
	for (size_t i = 0; i < json_array_size(addresses); i++)
		if (hg_sanction_target_covers(target, json_string_value(json_array_get(addresses, i)), name,
					      uuid))
			return true;
	return false;
}

static bool spares(struct hg_order *order, const struct hg_sanction_target *targets, size_t count,
		   const uint8_t *uuid)
{
	struct hg_known_account account;
	const char *name =
		hg_accounts_by_uuid(order->gateway->accounts, uuid, &account) ? account.names[0] : "";
	json_t *addresses = NULL;
	bool ok = true;

	for (size_t i = 0; ok && i < count; i++) {
		if (targets[i].form == HG_SANCTION_ON_RANGE && !addresses) {
			addresses = json_array();
			ok = find_addresses(order, uuid, addresses);
		}
		/* The refusal names nobody, since that would tell where a member plays from. */
		if (ok && covers(&targets[i], name, uuid, addresses))
			ok = hg_order_deny(order, "that covers staff whose role is not below yours");
	}
	json_decref(addresses);
	return ok;
}

bool hg_order_may_cover(struct hg_order *order, const struct hg_sanction_target *targets, size_t count)
{
	size_t member_count;
	struct hg_staff_member *members = hg_staff_list(order->gateway->staff, &member_count);
	bool ok = true;

	for (size_t i = 0; ok && i < member_count; i++)
		ok = !is_beyond(order, members[i].role) || spares(order, targets, count, members[i].uuid);
	free(members);
	return ok;
}
