#include "gateway/services/fidelity.h"

#include <ctype.h>

#include "base/alloc.h"

struct tally {
	uint64_t decoded, undecoded;
	char *fault; /* of the first that did not decode: "FIELD: REASON", or a reason alone */
};

struct sheet {
	const struct hg_schema *schema;
	struct tally *tallies; /* by the packet's index, and a last one for all unknown ids */
};

/* It has a sheet for each schema that was in use, so the catalog bounds it and traffic cannot grow it. */
struct ledger {
	struct sheet *sheets;
	size_t count;
};

static struct tally *tallies_of(struct ledger *ledger, const struct hg_schema *schema)
{
	for (size_t i = 0; i < ledger->count; i++)
		if (ledger->sheets[i].schema == schema)
			return ledger->sheets[i].tallies;

	struct tally *tallies = hg_alloc(schema->packet_count + 1, sizeof *tallies);

	HG_APPEND(ledger->sheets, ledger->count, (struct sheet){ schema, tallies });
	return tallies;
}

static void ledger_free(void *part)
{
	struct ledger *ledger = part;

	for (struct sheet *sheet = ledger->sheets; sheet < ledger->sheets + ledger->count; sheet++) {
		for (size_t i = 0; i <= sheet->schema->packet_count; i++)
			free(sheet->tallies[i].fault);
		free(sheet->tallies);
	}
	free(ledger->sheets);
	free(ledger);
}

/* A decoder's error has the schema's names and numbers from the packet. A number may be a position or four
 * bytes of someone's text, so each becomes N. The digits of a name, as in Vector3f or UTF-8, stay. */
static char *without_numbers(const char *error)
{
	struct hg_buf out = { 0 };

	for (const char *at = error; *at;) {
		bool starts_word = at == error || at[-1] == ' ' || at[-1] == '[';
		bool is_number = starts_word && isdigit((uint8_t)at[*at == '-']);

		hg_buf_printf(&out, "%c", is_number ? 'N' : *at);
		at += is_number ? strspn(at, "0123456789.e+-") : 1;
	}

	char *text = hg_strdup(hg_buf_text(&out));

	hg_buf_fini(&out);
	return text;
}

static void watch(void *ledger, const struct hg_packet *packet)
{
	const struct hg_schema *schema = packet->conn->schema;

	/* A packet that the gateway made, or had no memory to read, says nothing about the schema. */
	if (!schema || packet->injected || packet->unread_bytes)
		return;

	struct tally *tally =
		&tallies_of(ledger, schema)[packet->type ? packet->type->index : schema->packet_count];

	if (!packet->error)
		tally->decoded++;
	else if (!tally->undecoded++)
		tally->fault =
			!packet->type && packet->dir == HG_OUTBOUND
				? hg_format("the server sent id %d, which the schema lacks", packet->id)
				: without_numbers(packet->error);
}

struct summing {
	struct ledger *sum;
	const struct ledger *part;
};

static void add_part(void *arg)
{
	const struct summing *summing = arg;

	for (size_t i = 0; i < summing->part->count; i++) {
		const struct sheet *sheet = &summing->part->sheets[i];
		struct tally *sum = tallies_of(summing->sum, sheet->schema);

		for (size_t j = 0; j <= sheet->schema->packet_count; j++) {
			sum[j].decoded += sheet->tallies[j].decoded;
			sum[j].undecoded += sheet->tallies[j].undecoded;
			if (!sum[j].fault && sheet->tallies[j].fault)
				sum[j].fault = hg_strdup(sheet->tallies[j].fault);
		}
	}
}

static json_t *row_of(const struct hg_schema *schema, size_t index, const struct tally *tally)
{
	/* A field's path has no spaces, and the first word of a reason never ends in a colon. */
	const char *fault = tally->fault, *space = fault ? strchr(fault, ' ') : NULL;
	bool has_field = space && space > fault && space[-1] == ':';

	return json_pack("{si ss sI sI so? ss?}", "build", schema->build, "packet",
			 index < schema->packet_count ? schema->packets[index].name : "(unknown)", "decoded",
			 (json_int_t)tally->decoded, "undecoded", (json_int_t)tally->undecoded, "field",
			 has_field ? json_stringn(fault, space - fault - 1) : NULL, "reason",
			 has_field ? space + 1 : fault);
}

static int by_build(const void *one, const void *other)
{
	int32_t a = ((const struct sheet *)one)->schema->build,
		b = ((const struct sheet *)other)->schema->build;

	return (a > b) - (a < b);
}

void hg_fidelity_list(struct hg_gateway *gateway, json_t *rows)
{
	struct ledger *sum = HG_NEW(struct ledger);

	for (size_t i = 0; i < gateway->worker_count; i++) {
		const struct hg_worker *worker = &gateway->workers[i];

		hg_thread_call(worker->thread, add_part,
			       &(struct summing){ sum, hg_service_part(worker, &hg_fidelity_service) });
	}
	if (sum->count)
		qsort(sum->sheets, sum->count, sizeof *sum->sheets, by_build);
	for (const struct sheet *sheet = sum->sheets; sheet < sum->sheets + sum->count; sheet++)
		for (size_t i = 0; i <= sheet->schema->packet_count; i++)
			if (sheet->tallies[i].decoded || sheet->tallies[i].undecoded)
				json_array_append_new(rows, row_of(sheet->schema, i, &sheet->tallies[i]));
	ledger_free(sum);
}

static void *attach(void *state, struct hg_worker *worker)
{
	struct ledger *ledger = HG_NEW(struct ledger);
	struct hg_adapter adapter = { .watch = watch, .inbound = true, .outbound = true, .user = ledger };

	(void)state;
	hg_chain_register(hg_inspector_chain(worker->inspector), &adapter);
	return ledger;
}

const struct hg_service hg_fidelity_service = { .attach = attach, .detach = ledger_free };
