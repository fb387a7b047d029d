#include "gateway/gaps.h"

#include "base/alloc.h"
#include "base/log.h"
#include "gateway/login.h"
#include "store/shadow.h"

enum { MAX_OPAQUE_LINES = 50 };

static void report_opaque(struct hg_gaps *gaps)
{
	const struct hg_schema *schema = gaps->schema;

	for (size_t i = 0; i < schema->packet_count && gaps->count <= MAX_OPAQUE_LINES; i++) {
		const struct hg_packet_type *packet = &schema->packets[i];

		if (!packet->opaque)
			continue;

		char *line = gaps->count++ < MAX_OPAQUE_LINES
				     ? hg_format("build %d: %s is opaque (%s), so it is relayed undecoded "
						 "and no plugin can filter it",
						 schema->build, packet->name, packet->opaque)
				     : hg_format("build %d has more opaque packets; hygate schema list "
						 "--build %d shows all",
						 schema->build, schema->build);

		gaps->report(gaps->user, line);
		free(line);
	}
}

/* What the gateway tells a player is plain text in the first builds, and a FormattedMessage later. */
static void need_words(struct hg_gaps *gaps, enum hg_role role, const char *name)
{
	const struct hg_field *field = hg_type_field(hg_schema_type(gaps->schema, hg_role_name(role)), name);
	char *needs = hg_format("%s%s:text", name, field && field->type->kind == HG_STRUCT ? ".rawText" : "");

	hg_gaps_need(gaps, hg_role_name(role), needs);
	free(needs);
}

/* Only its arrival counts, so it may be opaque. */
static void need_arrival(struct hg_gaps *gaps, enum hg_role role)
{
	if (!hg_schema_packet_named(gaps->schema, hg_role_name(role)))
		hg_gaps_lack(gaps, "%s is missing", hg_role_name(role));
}

static void find_in_relay(struct hg_gaps *gaps)
{
	bool has_one_disconnect =
		hg_schema_packet_named(gaps->schema, hg_role_name(HG_ROLE_DISCONNECT)) &&
		!hg_schema_packet_named(gaps->schema, hg_role_name(HG_ROLE_SERVER_DISCONNECT));

	need_arrival(gaps, HG_ROLE_WORLD_SETTINGS);
	hg_gaps_conclude(gaps, "the login (its end)");
	hg_gaps_need(gaps, hg_role_name(HG_ROLE_CHAT_MESSAGE), "message:text");
	hg_gaps_conclude(gaps, "mutes and chat commands");
	need_words(gaps, HG_ROLE_SERVER_MESSAGE, "message");
	need_arrival(gaps, HG_ROLE_SET_CLIENT_ID);
	hg_gaps_conclude(gaps, "chat replies");
	need_words(gaps, has_one_disconnect ? HG_ROLE_DISCONNECT : HG_ROLE_SERVER_DISCONNECT, "reason");
	hg_gaps_conclude(gaps, "the reason of a kick");
}

size_t hg_gaps_find(const struct hg_schema *schema, const struct hg_rules *rules,
		    void (*report)(void *user, const char *line), void *user)
{
	struct hg_gaps gaps = { .schema = schema, .report = report, .user = user };

	report_opaque(&gaps);
	hg_login_find_gaps(&gaps);
	find_in_relay(&gaps);
	hg_shadow_find_gaps(&gaps);
	hg_rules_find_gaps(rules, &gaps);
	return gaps.count;
}

static void warn(void *user, const char *line)
{
	(void)user;
	hg_log(HG_WARNING, "%s", line);
}

size_t hg_gaps_log(const struct hg_schema *schema, const struct hg_rules *rules)
{
	return hg_gaps_find(schema, rules, warn, NULL);
}
