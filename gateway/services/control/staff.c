/* The verbs that give, take and list roles. */
#include "base/alloc.h"
#include "gateway/services/control/order.h"

static void warn_if_unverified(struct hg_order *order)
{
	if (!order->gateway->auth)
		hg_error_set(&order->warning,
			     "Roles have no effect with --auth none, where anyone can claim any "
			     "account. Check each uuid before you verify logins.");
}

static void set_role(struct hg_order *order, enum hg_staff_role role)
{
	uint8_t uuid[HG_UUID_BYTES];
	struct hg_online player;

	if (!hg_online_find_account(order, order->request.args[0], &player) ||
	    !hg_order_may_act_on(order, &player) || !hg_uuid_parse(hg_span_of(player.uuid), uuid))
		return;

	const char *name = player.name[0] ? player.name : player.uuid;

	if (!role && !hg_online_role(order->gateway, &player)) {
		hg_problem(&order->problems, "%s has no role", name);
		return;
	}
	if (!hg_staff_set(order->gateway->staff, uuid, role)) {
		hg_problem(&order->problems, "there is room for %d staff at most", HG_MAX_STAFF);
		return;
	}
	hg_order_save(order);
	hg_order_done(order,
		      json_pack("{so ss ss?}", "player", hg_order_text(player.name), "uuid", player.uuid,
				"role", role ? hg_staff_role_name(role) : NULL),
		      "%s is now %s %s.", name, role == HG_STAFF_ADMIN ? "an" : "a",
		      hg_staff_role_name(role));
}

void hg_verb_staff_add(struct hg_order *order)
{
	enum hg_staff_role role = hg_staff_role_parse(order->request.args[1]);

	if (role)
		set_role(order, role);
	else
		hg_problem(&order->problems, "a role is helper, moderator or admin, not \"%s\"",
			   order->request.args[1]);
	warn_if_unverified(order);
}

void hg_verb_staff_remove(struct hg_order *order)
{
	set_role(order, HG_STAFF_NONE);
}

void hg_verb_staff_list(struct hg_order *order)
{
	size_t count;
	struct hg_staff_member *members = hg_staff_list(order->gateway->staff, &count);

	for (size_t i = 0; i < count; i++) {
		struct hg_online player = hg_online_of_account(order->gateway, members[i].uuid);

		json_array_append_new(order->rows,
				      json_pack("{so ss ss}", "player", hg_order_text(player.name), "uuid",
						player.uuid, "role", hg_staff_role_name(members[i].role)));
	}
	if (count)
		warn_if_unverified(order);
	else
		hg_error_set(&order->note, "There is no staff.");
	free(members);
}
