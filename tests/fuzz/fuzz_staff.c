/* What follows `/hg` in chat. Each piece is a line, which is read as far as a request. None is carried out.
 */
#include "gateway/services/commands/compose.h"
#include "gateway/services/control/protocol.h"
#include "gateway/services/control/term.h"
#include "tests/fuzz/fuzz.h"

void fuzz_run(struct hg_span *pieces, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct hg_error err = { 0 };
		json_t *json = hg_chat_request_compose(fuzz_text(pieces[i]), &err);
		struct hg_request request;
		struct hg_term term;

		if (json && hg_request_read(json, &request, &err)) {
			for (size_t a = 0; a < request.verb->min_args; a++)
				assert_non_null(request.args[a]);
			hg_term_parse(request.args[1], &term, &err);
		} else {
			assert_true(err.text[0]);
		}
		json_decref(json);
	}
}

void fuzz_make_seeds(void)
{
	for (const struct hg_verb *verb = hg_verbs; verb->name; verb++) {
		seed_text("%s%s%s", verb->name, verb->max_args ? " Bob" : "",
			  verb->max_args > 1 ? " 2h 'rude words'" : "");
		seed_end();
	}
	for (const struct hg_option *option = hg_options; option->name; option++) {
		seed_text("ban Bob --%s 2h --%s=1", option->name, option->name);
		seed_end();
	}
}
