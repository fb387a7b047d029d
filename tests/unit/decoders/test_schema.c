#include <ctype.h>

#include "decoders/schema/catalog.h"
#include "decoders/text/json.h"
#include "tests/support/process.h"
#include "tests/support/random_value.h"
#include "tests/support/test.h"
#include "tests/support/toy_schema.h"

static struct hg_schema *compile(const char *text)
{
	return hg_schema_new(hg_span_of(text), "toy.json", &toy.err);
}

TEST(packets_are_found_by_id_and_name)
{
	const struct hg_packet_type *blob = hg_schema_packet(toy.schema, 3);

	assert_ptr_equal(blob, &toy.schema->packets[0]);
	assert_ptr_equal(blob, hg_schema_packet_named(toy.schema, "Blob"));
	assert_true(blob->compressed && blob->channel == HG_CHANNEL_CHUNKS && !blob->travels[HG_INBOUND]);
	assert_false(hg_schema_packet(toy.schema, -1) || hg_schema_packet(toy.schema, 4) ||
		     hg_schema_packet(toy.schema, 6) || hg_schema_packet_named(toy.schema, "Point"));
	assert_true(toy_type("Tree")->recursive && !toy_type("Draw")->recursive);
}

TEST(a_bad_layout_names_the_file_the_type_and_the_fault)
{
	static const char *const cases[][3] = {
		{ "'build':7", "'format':3", "toy.json: it has format 3, and this hygate reads format 2" },
		{ "'build':7", "'build':7,", "toy.json:1:24: not valid JSON" },
		{ "'crc':-7", "'crc':4294967289", "\"crc\" must be a whole number from -2147483648" },
		{ "'toy'", "'\\u001b[2J'", "\"game\" must be" },
		{ "'Wide':4", "'Wide':3", "Wide: its size in \"enum_sizes\" must be" },
		{ "'Off':200", "'Off':256", "Mode: \"Off\" must be a whole number from 0 to 255" },
		{ "'Off':200", "'Off':1", "have the same number" },
		{ "'Off':200", "'On':200", "duplicate object key" },
		{ "'On':1,'Off':200", "", "Mode: it must be an object of 1 to" },
		{ "'300':'Tag'", "'-1':'Tag'", "Shape: the type id \"-1\" is not" },
		{ "'300':'Tag'", "'300':'Shape'", "Shape: the member Shape is not a struct" },
		{ "'300':'Tag'", "'300':'Point'", "Shape: Point is a member twice" },
		{ "'name':'Blob'", "'name':'Tag'", "Tag: another type has this name" },
		{ "'name':'Blob'", "'name':'B b'", "packet 2 of the list: \"name\": a name has" },
		{ "'id':3", "'id':5", "have the same id" },
		{ "'both'", "'up'", "Draw: \"direction\" must be" },
		{ "'Chunks'", "'Mail'", "Blob: \"channel\" must be" },
		{ "'name':'mode'", "'name':'x'", "Point: field x: another field has this name" },
		{ "'type':'Mode'", "'type':'Modes'",
		  "Point: field mode: no type \"Modes\"; did you mean \"Mode\"?" },
		{ "'type':'i8'", "'type':'i32'", "Point: field x: its 4 bytes at offset 1 end past" },
		{ "'type':'i8'", "'type':'i16'", "Point: field mode: it overlaps another field" },
		{ "'type':'i8'", "'type':'bool'", "only a number can have a \"min\"" },
		{ "'offset':1", "'offset':0", "Point: field x: \"offset\" must be" },
		{ "'bit(1)'", "'bit(8)'", "no type \"bit(8)\"" },
		{ "'bit(1)'", "'bit(2)'", "\"bit\" does not agree" },
		{ "'null_bit':0", "'null_bit':8", "\"null_bit\" must be a whole number from 0 to 7" },
		{ "'null_bit':1", "'null_bit':0",
		  "Draw: field tag: another field has the same \"null_bit\"" },
		{ "'var_start':13", "'var_start':9", "Draw: \"var_start\" must be 13" },
		{ "'Shape[]','var':1", "'Shape[]','var':0", "tag has the same \"var\"" },
		{ "'Shape[]','var':1", "'Shape[]','var':2", "\"var\" must be a whole number from 0 to 1" },
		{ "'Shape[]'", "'i32'", "i32 has a fixed size" },
		{ "'uuid'", "'str'", "str has no fixed size" },
		{ "'Wide[2]'", "'str[2]'", "T[N] takes a fixed type" },
		{ "'Wide[2]'", "'Empty[2]'", "T[N] takes a fixed type" },
		{ "'Wide[2]'", "'Wide[1073741826]'", "T[N] takes a fixed type" },
		{ "'str(4)'", "'str(4294967300)'", "no type" },
		{ "'map<f32,i8>'", "'map<Empty,i8>'", "cannot be an empty struct" },
		{ "'Tree[]'", "'Tree'", "Tree: it always holds itself" },
		{ "'fixed_size':0,'var_start':0,'fields':[\n {'name':'kids','type':'Tree[]'",
		  "'fixed_size':1,'var_start':1,'fields':[{'name':'a','type':'Mode','offset':0},"
		  "{'name':'kids','type':'Tree'",
		  "Tree: it always holds itself" },
		{ "'fixed_size':0,'var_start':0,'fields':[]",
		  "'fixed_size':1,'var_start':1,'fields':[{'name':'a','type':'Empty','offset':0}]",
		  "Empty: it always holds itself" },
		{ "'fields':[]", "'fields':[{'name':'a','type':'Empty','offset':0}]",
		  "of no bytes cannot have fields" },
	};

	for (size_t i = 0; i < HG_COUNT(cases); i++) {
		assert_null(compile(toy_layout(cases[i][0], cases[i][1])));
		assert_contains(toy.err.text, "toy.json:");
		assert_contains(toy.err.text, cases[i][2]);
	}
}

TEST(a_type_cannot_be_spelt_endlessly_deep)
{
	struct hg_buf type = { 0 };

	hg_buf_printf(&type, "Tree");
	for (int i = 0; i < 100000; i++)
		hg_buf_printf(&type, "[]");
	assert_null(compile(toy_layout("Tree[]", hg_buf_text(&type))));
	assert_contains(toy.err.text, "its type is longer than");
	hg_buf_fini(&type);
}

TEST(a_layout_with_any_digit_changed_is_refused_or_safe_to_use)
{
	char *text = hg_arena_dup(&toy.arena, hg_span_of(toy_layout("", "")));
	struct hg_rng rng = { 1 };
	struct hg_buf payload = { 0 };
	size_t compiled = 0;

	for (char *at = text; *at; at++) {
		char was = *at;

		for (int round = 0; isdigit(was) && round < 4; round++) {
			*at = '0' + hg_rng_below(&rng, 10);

			struct hg_schema *schema = compile(text);

			for (size_t i = 0; schema && i < schema->type_count; i++) {
				struct hg_view view;

				payload.len = 0;
				assert_true(hg_value_encode(random_value(&rng, &toy.arena, schema->types[i]),
							    &payload, &toy.err));
				assert_int_equal(hg_codec_check(toy.codec, schema->types[i],
								hg_buf_span(&payload), &view, &toy.err),
						 HG_OK);
				json_decref(hg_json_from_view(view));
			}
			compiled += schema != NULL;
			hg_schema_free(schema);
		}
		*at = was;
	}
	assert_true(compiled > 50);
	hg_buf_fini(&payload);
}

TEST(a_folder_adds_builds_however_its_files_were_saved)
{
	scratch_write("saved/TOY.JSON", toy_layout("{", "\xef\xbb\xbf\r\n{'format':1,\r\n"));
	scratch_write("saved/._TOY.JSON", "junk");
	scratch_write("saved/notes.txt", "junk");

	struct hg_catalog *catalog = hg_catalog_new(scratch_path("saved"), &toy.err);

	assert_non_null(catalog);
	assert_ptr_equal(hg_catalog_by_crc(catalog, -7), catalog->schemas[0]);
	assert_ptr_equal(hg_catalog_by_build(catalog, 7), catalog->schemas[0]);
	for (size_t i = 1; i < catalog->count; i++) {
		assert_true(catalog->schemas[i - 1]->build < catalog->schemas[i]->build);
		assert_non_null(catalog->schemas[i]->by_role[HG_ROLE_CONNECT]);
	}
	hg_catalog_free(catalog);
}

TEST(a_file_replaces_the_bundled_crc_and_outranks_the_bundled_build)
{
	scratch_write("over/a.json", toy_layout("'crc':-7", "'crc':1080406952"));
	scratch_write("over/b.json", toy_layout("'build':7", "'build':258"));

	struct hg_catalog *catalog = hg_catalog_new(scratch_path("over"), &toy.err);

	assert_non_null(catalog);
	assert_null(hg_catalog_by_build(catalog, 51));
	assert_int_equal(hg_catalog_by_build(catalog, 258)->crc, -7);
	assert_string_equal(hg_catalog_by_crc(catalog, -386561135)->origin, "bundled");
	hg_catalog_free(catalog);
}

TEST(a_missing_folder_and_rival_files_are_named)
{
	assert_null(hg_catalog_new(scratch_path("nowhere"), &toy.err));
	assert_contains(toy.err.text, "nowhere: No such file");
	scratch_write("rivals/a.json", toy_layout("", ""));
	scratch_write("rivals/b.json", toy_layout("'build':7", "'build':8"));
	assert_null(hg_catalog_new(scratch_path("rivals"), &toy.err));
	assert_contains(toy.err.text, "a.json and ");
	assert_contains(toy.err.text, "b.json have the same CRC, -7");
	scratch_write("rivals/b.json", toy_layout("'crc':-7", "'crc':8"));
	assert_null(hg_catalog_new(scratch_path("rivals"), &toy.err));
	assert_contains(toy.err.text, "have the same build, 7");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(packets_are_found_by_id_and_name),
		cmocka_unit_test(a_bad_layout_names_the_file_the_type_and_the_fault),
		cmocka_unit_test(a_type_cannot_be_spelt_endlessly_deep),
		cmocka_unit_test(a_layout_with_any_digit_changed_is_refused_or_safe_to_use),
		cmocka_unit_test(a_folder_adds_builds_however_its_files_were_saved),
		cmocka_unit_test(a_file_replaces_the_bundled_crc_and_outranks_the_bundled_build),
		cmocka_unit_test(a_missing_folder_and_rival_files_are_named),
	};

	return cmocka_run_group_tests(tests, toy_setup, toy_teardown);
}
