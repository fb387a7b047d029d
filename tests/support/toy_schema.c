#include "tests/support/toy_schema.h"

#include "base/text.h"
#include "tests/support/test.h"

static const char layout[] =
	"{'version':2,'build':7,'crc':-7,'game':'toy','enum_sizes':{'Wide':4},\n"
	"'enums':{'Mode':{'On':1,'Off':200},'Wide':{'Low':-1,'High':70000}},\n"
	"'unions':{'Shape':{'0':'Empty','1':'Point','300':'Tag'}},\n"
	"'structs':{\n"
	"'Empty':{'null_bytes':0,'fixed_size':0,'var_start':0,'fields':[]},\n"
	"'Point':{'null_bytes':1,'fixed_size':4,'var_start':4,'fields':[\n"
	" {'name':'x','type':'i8','offset':1,'min':0},{'name':'mode','type':'Mode','offset':2,'null_bit':0},"
	"\n"
	" {'name':'a','type':'bit(0)','offset':3,'bit':0},{'name':'b','type':'bit(1)','offset':3,'bit':1}]},"
	"\n"
	"'Tag':{'null_bytes':1,'fixed_size':1,'var_start':1,'fields':[\n"
	" {'name':'text','type':'str(4)','null_bit':0,'var':0}]},\n"
	"'Tree':{'null_bytes':0,'fixed_size':0,'var_start':0,'fields':[\n"
	" {'name':'kids','type':'Tree[]','var':0}]},\n"
	"'Rest':{'null_bytes':0,'fixed_size':28,'var_start':72,'fields':[\n"
	" {'name':'a','type':'fixascii(4)','offset':0},{'name':'b','type':'Wide[2]','offset':4},\n"
	" {'name':'c','type':'uuid','offset':12},{'name':'d','type':'str?[]','var':0},\n"
	" {'name':'e','type':'Empty[][]','var':1},{'name':'f','type':'map<i32,bool>','var':2},\n"
	" {'name':'g','type':'map<f32,i8>','var':3},{'name':'h','type':'map<Tag,i8>','var':4},\n"
	" {'name':'i','type':'map<str,map<bool,i8>>','var':5},{'name':'j','type':'i8[<=2]','var':6},\n"
	" {'name':'k','type':'Mode[<=2]','var':7},{'name':'l','type':'ascii(3)','var':8},\n"
	" {'name':'m','type':'map<i16,f64><=1','var':9},{'name':'n','type':'f32[]','var':10}]}},\n"
	"'packets':[\n"
	"{'id':5,'name':'Draw','category':'toy','direction':'both','channel':'Default','compressed':false,\n"
	" 'null_bytes':1,'fixed_size':5,'var_start':13,'max_size':100,'fields':[\n"
	" {'name':'at','type':'Point','offset':1,'null_bit':0},{'name':'tag','type':'Tag','null_bit':1,'var':"
	"0},\n"
	" {'name':'shapes','type':'Shape[]','var':1}]},\n"
	"{'id':3,'name':'Blob','category':'toy','direction':'to_client','channel':'Chunks','compressed':true,"
	"\n"
	" 'null_bytes':0,'fixed_size':0,'var_start':0,'max_size':3000000,'fields':[\n"
	" {'name':'data','type':'i8[]','var':0}]}]}\n";

struct toy toy;

int toy_setup(void **state)
{
	(void)state;
	toy.codec = hg_codec_new(HG_DEFAULT_ZSTD_LEVEL);
	toy.schema = hg_schema_new(hg_span_of(toy_json(layout)), "toy.json", &toy.err);
	if (!toy.schema)
		fail_msg("%s", toy.err.text);
	return 0;
}

int toy_teardown(void **state)
{
	(void)state;
	hg_schema_free(toy.schema);
	hg_codec_free(toy.codec);
	hg_arena_fini(&toy.arena);
	return 0;
}

const char *toy_json(const char *text)
{
	char *json = hg_arena_dup(&toy.arena, hg_span_of(text));

	for (char *quote = strchr(json, '\''); quote; quote = strchr(quote, '\''))
		*quote = '"';
	return json;
}

const char *toy_layout(const char *from, const char *to)
{
	const char *at = strstr(layout, from);
	struct hg_buf text = { 0 };

	assert_non_null(at);
	hg_buf_printf(&text, "%.*s%s%s", (int)(at - layout), layout, to, at + strlen(from));

	const char *json = toy_json(hg_buf_text(&text));

	hg_buf_fini(&text);
	return json;
}

const struct hg_type *toy_type(const char *spelling)
{
	for (size_t i = 0; i < toy.schema->type_count; i++)
		if (!strcmp(toy.schema->types[i]->name, spelling))
			return toy.schema->types[i];
	fail_msg("the toy schema has no %s", spelling);
	return NULL;
}

struct hg_span toy_bytes(const char *hex)
{
	struct hg_buf bytes = { 0 };

	for (struct hg_span rest = hg_span_of(hex), word; hg_text_split(&rest, ' ', &word);)
		assert_true(hg_hex_decode(&bytes, word));

	struct hg_span kept = hg_span(hg_arena_dup(&toy.arena, hg_buf_span(&bytes)), bytes.len);

	hg_buf_fini(&bytes);
	return kept;
}

struct hg_view toy_view(const char *spelling, const char *hex)
{
	struct hg_view view;

	if (hg_codec_check(toy.codec, toy_type(spelling), toy_bytes(hex), &view, &toy.err) != HG_OK)
		fail_msg("%s %s: %s", spelling, hex, toy.err.text);
	return view;
}

void assert_encodes_to(const struct hg_value *value, const char *hex)
{
	struct hg_buf bytes = { 0 }, got = { 0 };

	if (!hg_value_encode(value, &bytes, &toy.err))
		fail_msg("%s", toy.err.text);
	hg_hex_encode(&got, hg_buf_span(&bytes));
	if (!hg_span_equal(hg_buf_span(&bytes), toy_bytes(hex)))
		fail_msg("expected %s, got %s", hex, hg_buf_text(&got));
	hg_buf_fini(&bytes);
	hg_buf_fini(&got);
}
