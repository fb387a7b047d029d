#include "gateway/config/schema_support.h"

#include "base/alloc.h"
#include "base/log.h"
#include "gateway/session/login.h"
#include "store/shadow.h"

enum { MAX_OPAQUE_LINES = 50 };

static void report_opaque(struct hg_support *support)
{
	const struct hg_schema *schema = support->schema;

	for (size_t i = 0; i < schema->packet_count && support->count <= MAX_OPAQUE_LINES; i++) {
		const struct hg_packet_type *packet = &schema->packets[i];

		if (!packet->opaque)
			continue;

		char *line = support->count++ < MAX_OPAQUE_LINES
				     ? hg_format("build %d: %s is opaque (%s), so no filter can read it",
						 schema->build, packet->name, packet->opaque)
				     : hg_format("build %d has more opaque packets; hygate schema list "
						 "--build %d shows all",
						 schema->build, schema->build);

		support->report(support->user, line);
		free(line);
	}
}

/* What the gateway tells a player is plain text in the first builds, and a FormattedMessage later. */
static void need_words(struct hg_support *support, enum hg_role role, const char *name)
{
	const struct hg_field *field =
		hg_type_field(hg_schema_type(support->schema, hg_role_name(role)), name);
	char *needs = hg_format("%s%s:text", name, field && field->type->kind == HG_STRUCT ? ".rawText" : "");

	hg_support_need(support, hg_role_name(role), needs);
	free(needs);
}

/* Only its arrival counts, so it may be opaque. */
static void need_arrival(struct hg_support *support, enum hg_role role)
{
	if (!hg_schema_packet_named(support->schema, hg_role_name(role)))
		hg_support_lack(support, "%s is missing", hg_role_name(role));
}

static void find_in_relay(struct hg_support *support)
{
	bool has_one_disconnect =
		hg_schema_packet_named(support->schema, hg_role_name(HG_ROLE_DISCONNECT)) &&
		!hg_schema_packet_named(support->schema, hg_role_name(HG_ROLE_SERVER_DISCONNECT));

	need_arrival(support, HG_ROLE_WORLD_SETTINGS);
	hg_support_conclude(support, "the login (its end)");
	hg_support_need(support, hg_role_name(HG_ROLE_CHAT_MESSAGE), "message:text");
	hg_support_conclude(support, "moderation, so its players are refused like those of an unknown build");
	hg_support_need(support, "CreateUserMarker", "? shared:bool");
	hg_support_conclude(support, "private map markers of muted players");
	need_words(support, HG_ROLE_SERVER_MESSAGE, "message");
	need_arrival(support, HG_ROLE_SET_CLIENT_ID);
	hg_support_conclude(support, "chat replies");
	need_words(support, has_one_disconnect ? HG_ROLE_DISCONNECT : HG_ROLE_SERVER_DISCONNECT, "reason");
	hg_support_conclude(support, "the reason of a kick");
}

size_t hg_schema_support_report(const struct hg_schema *schema, const struct hg_rules *rules,
				void (*report)(void *user, const char *line), void *user)
{
	struct hg_support support = { .schema = schema, .report = report, .user = user };

	report_opaque(&support);
	hg_login_check_support(&support);
	find_in_relay(&support);
	hg_shadow_check_support(&support);
	hg_rules_check_support(rules, &support);
	return support.count;
}

static void warn(void *user, const char *line)
{
	(void)user;
	hg_log(HG_WARNING, "%s", line);
}

size_t hg_schema_support_log(const struct hg_schema *schema, const struct hg_rules *rules)
{
	return hg_schema_support_report(schema, rules, warn, NULL);
}
