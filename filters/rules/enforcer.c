#include "base/alloc.h"
#include "decoders/text/summary.h"
#include "filters/rules/limit.h"
#include "filters/rules/quota.h"
#include "filters/rules/rule.h"
#include "filters/rules/search.h"

enum {
	REPLY_PERIOD_US = 1000000,
	LOGGED_BYTES = 512,
	COMPLAINT_PERIOD_US = 1000000,
	/* A pattern that gives up has held up the worker, so a player may cause that only now and then. */
	GIVE_UPS = 8,
	GIVE_UP_PERIOD_US = 10000000,
	/* Of one packet, by all rules together. Build 20 allows chat lines of 4 MB, which would hold up the
	 * worker's other players for a second, and again for each of them when the server repeats it. */
	INBOUND_SEARCHED_BYTES = 64 << 10,
	OUTBOUND_SEARCHED_BYTES = 256 << 10,
};

struct hg_enforcer {
	struct hg_inspector *inspector;
	struct hg_registration *registration;
	const struct hg_rules *rules;
	struct hg_tester *tester;
	struct hg_trigram_set trigrams; /* of the current packet */
	struct hg_buf text;
};

/* One rule at work on one packet. */
struct act {
	const struct hg_rule *rule;
	struct hg_packet *packet;
	bool edited;
};

/* Asks first, because opening a field for an edit would make it present, and the packet an edited one. */
static bool would_change(const struct hg_rule *rule, struct hg_view view, const struct hg_trail *trail)
{
	const struct hg_type *type = view.type;
	char room[HG_UUID_TEXT_BYTES];
	struct hg_scalar now = hg_scalar_of(view, room);

	if (rule->value.kind == HG_SCALAR_ABSENT)
		return hg_view_present(view) && trail->field && trail->field->null_bit >= 0;
	if (!type || hg_scalar_kind_of(type) != rule->value.kind ||
	    hg_scalar_compare(&now, &rule->value) & HG_EQUAL)
		return false;
	for (size_t i = 0; type->kind == HG_ENUM && i < type->choice_count; i++)
		if (hg_span_is_like(rule->value.text, type->choices[i].name))
			return true;
	return type->kind != HG_ENUM;
}

static bool set_field(void *user, struct hg_view view, struct hg_trail *trail)
{
	struct act *act = user;

	if (would_change(act->rule, view, trail))
		act->edited |= hg_rule_assign(act->rule, hg_trail_edit(trail, act->packet));
	return false;
}

static void log_packet(struct hg_enforcer *enforcer, const struct hg_rule *rule,
		       const struct hg_packet *packet)
{
	enforcer->text.len = 0;
	if (packet->type->opaque)
		hg_buf_printf(&enforcer->text, "(opaque, %zu bytes)", packet->size);
	else
		hg_view_summarize(hg_packet_shown(packet, packet->view), LOGGED_BYTES, &enforcer->text);
	hg_conn_log(packet->conn, HG_INFO, "%s: %s %s", rule->label, packet->type->name,
		    hg_buf_text(&enforcer->text));
}

static bool edit(struct hg_enforcer *enforcer, const struct hg_bound_rule *bound, struct hg_packet *packet)
{
	struct act act = { bound->rule, packet, false };
	enum hg_reach set_reach =
		bound->rule->value.kind == HG_SCALAR_ABSENT ? HG_REACH_FIELDS : HG_REACH_ELEMENTS;

	for (const struct hg_bound_field *field = bound->fields; field; field = field->next) {
		if (bound->rule->action == HG_ACT_CENSOR)
			act.edited |=
				hg_search_censor(bound->rule->words, enforcer->tester, field->path, packet);
		else
			hg_path_walk(field->path, packet->view, set_reach, set_field, &act);
		if (!hg_packet_commit(packet))
			break;
	}
	return act.edited;
}

/* Carries out a rule whose condition holds. False if it found nothing to do. */
static bool apply(struct hg_enforcer *enforcer, const struct hg_bound_rule *bound, struct hg_packet *packet)
{
	const struct hg_rule *rule = bound->rule;

	switch (rule->action) {
	case HG_ACT_PASS:
		return true;
	case HG_ACT_LOG:
		log_packet(enforcer, rule, packet);
		return true;
	case HG_ACT_DUMP:
		hg_conn_dump(packet->conn, rule->label);
		return true;
	case HG_ACT_KICK:
		hg_conn_kick(packet->conn,
			     rule->reply ? rule->reply : "You were disconnected by this server's rules.",
			     "rule %s, on a %s", rule->label, packet->type->name);
		return true;
	case HG_ACT_DROP:
		return !hg_packet_is_protected(packet);
	case HG_ACT_LIMIT:
		return !hg_packet_is_protected(packet) &&
		       hg_limit_is_exceeded(rule, enforcer->tester, packet);
	default:
		return !hg_packet_is_protected(packet) && edit(enforcer, bound, packet);
	}
}

static bool condition_holds(struct hg_enforcer *enforcer, const struct hg_bound_rule *bound,
			    const struct hg_packet *packet)
{
	return !bound->condition || (hg_condition_holds(bound->condition, enforcer->tester, packet) &&
				     !hg_tester_overdraft(enforcer->tester));
}

static size_t searched_bytes(const struct hg_packet *packet)
{
	return packet->dir == HG_INBOUND ? INBOUND_SEARCHED_BYTES : OUTBOUND_SEARCHED_BYTES;
}

static bool only_watches(const struct hg_rule *rule)
{
	return rule->action == HG_ACT_LOG || rule->action == HG_ACT_DUMP;
}

/* The pattern may be at fault, and not the player. But a packet that cannot be dropped must not pass. */
static bool spares_player(const struct hg_enforcer *enforcer, const struct hg_packet *packet)
{
	return hg_tester_overdraft(enforcer->tester) == HG_OVERDRAFT_PATTERNS &&
	       !hg_packet_is_protected(packet) &&
	       hg_quota_take(packet->conn, (uintptr_t)enforcer, GIVE_UPS, GIVE_UP_PERIOD_US);
}

/* A client cannot enter a world without the tables and the settings that it is sent on the way. */
static bool is_of_setup(const struct hg_packet *packet)
{
	return packet->conn->stage != HG_STAGE_PLAY && packet->type->role != HG_ROLE_SERVER_MESSAGE;
}

/* What a rule could not search must not get past it, but only its sender may pay for it. False if the packet
 * goes on to the next rule. */
static bool refuse(struct hg_enforcer *enforcer, const struct hg_rule *rule, struct hg_packet *packet)
{
	struct hg_buf *why = &enforcer->text;
	bool refused = packet->dir == HG_INBOUND ||
		       !(only_watches(rule) || hg_packet_is_protected(packet) || is_of_setup(packet));
	bool kicks = packet->dir == HG_INBOUND && !spares_player(enforcer, packet);

	why->len = 0;
	hg_buf_printf(why, "rule %s ", rule->label);
	if (hg_tester_overdraft(enforcer->tester) == HG_OVERDRAFT_WORDS)
		hg_buf_printf(why, "would have to search over %zu KiB", searched_bytes(packet) >> 10);
	else
		hg_buf_printf(why, "has a pattern that takes too much work");
	hg_tester_forgive(enforcer->tester);
	if (refused)
		packet->rule = rule->label;
	if (kicks)
		hg_conn_kick(packet->conn, "Your message is too long.", "%s, on a %s", hg_buf_text(why),
			     packet->type->name);
	/* Counted by rule and type, so that no other warning can use up the line for a missing packet. */
	else if (hg_quota_take(packet->conn, rule->identity + 1 + packet->type->index, 1,
			       COMPLAINT_PERIOD_US))
		hg_conn_log(packet->conn, HG_WARNING, "%s the %s's %s: %s",
			    refused ? "dropped" : "skipped a rule on",
			    packet->dir == HG_INBOUND ? "player" : "server", packet->type->name,
			    hg_buf_text(why));
	return refused;
}

/* The player may have done nothing wrong, so the rule has no reply and no effects. */
static enum hg_verdict drop_unread(const struct hg_rule *rule, struct hg_packet *packet)
{
	packet->rule = rule->label;
	if (hg_conn_may_complain(packet->conn))
		hg_conn_log(packet->conn, HG_WARNING, "dropped an opaque %s, which rule %s could not read",
			    packet->type->name, rule->label);
	return HG_DROP;
}

/* Nobody is punished for a packet that they only receive. */
static void take_effect(const struct hg_rule *rule, struct hg_packet *packet)
{
	struct hg_effect_set effects = rule->effects;

	if (packet->dir == HG_OUTBOUND)
		effects = (struct hg_effect_set){ .notifies = effects.notifies };
	if (!effects.strikes && !effects.mute_s && !effects.ban_s && !effects.notifies)
		return;

	struct hg_offender offender = hg_offender_of(packet->conn);
	struct hg_error by;

	hg_error_set(&by, "rule %s", rule->label);
	hg_moderation_apply(hg_inspector_moderation(packet->conn->inspector), &offender, &effects,
			    &(struct hg_cause){ by.text, rule->label, rule->reply, packet });
}

/* NULL if there are none. */
static const struct hg_prefilter *rules_for(const struct hg_rules *rules, const struct hg_schema *schema,
					    const struct hg_packet_type *type, enum hg_dir dir)
{
	for (size_t s = 0; rules && s < hg_catalog_total(rules->catalog); s++)
		if (rules->catalog->schemas[s] == schema && rules->chains[s][2 * type->index + dir].last)
			return &rules->chains[s][2 * type->index + dir].rules;
	return NULL;
}

static enum hg_verdict filter(void *user, struct hg_packet *packet)
{
	struct hg_enforcer *enforcer = user;
	const struct hg_prefilter *rules =
		rules_for(enforcer->rules, packet->conn->schema, packet->type, packet->dir);
	bool may_have_changed = true;

	hg_tester_allow(enforcer->tester, searched_bytes(packet));
	for (size_t cursor = 0; rules && cursor < rules->count;) {
		if (may_have_changed)
			hg_prefilter_read(rules, packet, &enforcer->trigrams);

		const struct hg_bound_rule *bound = hg_prefilter_next(rules, &enforcer->trigrams, &cursor);

		if (!bound)
			break;
		if (bound->is_blind)
			return drop_unread(bound->rule, packet);

		const struct hg_rule *rule = bound->rule;
		enum hg_rule_action action = rule->action;
		bool holds = condition_holds(enforcer, bound, packet);
		bool acted = holds && apply(enforcer, bound, packet);

		may_have_changed = holds && (action == HG_ACT_CENSOR || action == HG_ACT_SET);
		if (hg_tester_overdraft(enforcer->tester)) {
			if (refuse(enforcer, rule, packet))
				return HG_DROP;
			continue;
		}
		if (!acted)
			continue;
		atomic_fetch_add_explicit(rule->hits, 1, memory_order_relaxed);
		if (!only_watches(rule) && (action != HG_ACT_PASS || !packet->rule))
			packet->rule = rule->label;
		/* A flood of packets must not become a flood of replies. */
		if (rule->reply && action != HG_ACT_KICK &&
		    hg_quota_take(packet->conn, ~rule->identity, 1, REPLY_PERIOD_US))
			hg_conn_tell(packet->conn, rule->reply);
		take_effect(rule, packet);
		if (action == HG_ACT_DROP || action == HG_ACT_LIMIT || !hg_packet_is_delivered(packet))
			return HG_DROP;
		if (action == HG_ACT_PASS || action == HG_ACT_KICK || packet->conn->over)
			break;
	}
	return HG_PASS;
}

static bool wants(void *user, const struct hg_schema *schema, const struct hg_packet_type *type,
		  enum hg_dir dir)
{
	return rules_for(((struct hg_enforcer *)user)->rules, schema, type, dir);
}

struct hg_enforcer *hg_enforcer_new(struct hg_inspector *inspector)
{
	struct hg_enforcer *enforcer = HG_NEW(struct hg_enforcer);
	struct hg_adapter adapter = { .filter = filter,
				      .rank = HG_RANK_RULES,
				      .inbound = true,
				      .outbound = true,
				      .opaque = true,
				      .wants = wants,
				      .user = enforcer };

	hg_quotas_hold();
	enforcer->inspector = inspector;
	enforcer->tester = hg_tester_new();
	enforcer->registration = hg_chain_register(hg_inspector_chain(inspector), &adapter);
	return enforcer;
}

void hg_enforcer_free(struct hg_enforcer *enforcer)
{
	hg_inspector_moderation(enforcer->inspector)->step_count = 0;
	hg_chain_deregister(hg_inspector_chain(enforcer->inspector), enforcer->registration);
	hg_tester_free(enforcer->tester);
	hg_buf_fini(&enforcer->text);
	free(enforcer);
	hg_quotas_release();
}

void hg_enforcer_use(struct hg_enforcer *enforcer, const struct hg_rules *rules)
{
	struct hg_moderation *moderation = hg_inspector_moderation(enforcer->inspector);

	enforcer->rules = rules;
	moderation->steps = hg_rules_steps(rules, &moderation->step_count);
	hg_chain_refresh(hg_inspector_chain(enforcer->inspector));
}
