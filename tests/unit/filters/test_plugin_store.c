/* The store, from C plugins and from scripts. */
#include <pthread.h>
#include <stdio.h>

#include "store/entities/entities.h"
#include "tests/support/hosted.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

enum { OWN = 7, BOAR = 9 };

static struct hosted h;
static struct hg_buf notes;
static hygate_handle mark, handle;

static void assert_notes(const char *expected)
{
	assert_string_equal(hg_buf_text(&notes), expected);
	hg_buf_fini(&notes);
	notes = (struct hg_buf){ 0 };
}

static void update(int id, const char *updates)
{
	char json[1024];

	snprintf(json, sizeof json, "{'updates':[{'networkId':%d,'updates':[%s]}]}", id, updates);
	inspected_send(&h.it, "EntityUpdates", json);
}

#define PLACED "{'$type':'TransformUpdate','transform':{'position':{'x':1,'y':2.5,'z':3}}}"
#define HEALTHY "{'$type':'EntityStatsUpdate','entityStatUpdates':[[0,[{'op':'Init','value':40}]]]}"

static void spawn_boar(void)
{
	update(BOAR, "{'$type':'NameplateUpdate','text':'Boris'},"
		     "{'$type':'ModelUpdate','model':{'assetId':'Boar'},'entityScale':2}");
}

static void slide(bool sliding)
{
	inspected_send(&h.it, "ClientMovement",
		       sliding ? "{'movementStates':{'sliding':true}}" : "{'movementStates':{}}");
}

static void next_second(void)
{
	h.it.now_us += 1100000;
	slide(false);
}

static void play(const char *other)
{
	hosted_init(&h, 258, other);
	inspected_join(&h.it);
	inspected_send(&h.it, "UpdateEntityStatTypes",
		       "{'type':'Init','maxId':1,'types':[[0,{'id':'Health','max':100}]]}");
	inspected_send(&h.it, "ClientReady", "{'readyForGameplay':true}");
	update(OWN, PLACED "," HEALTHY);
	slide(false);
}

static void place_stone_and_ping(void)
{
	inspected_send(&h.it, "UpdateBlockTypes",
		       "{'type':'Init','maxId':2,'blockTypes':[[0,{'name':'Empty'}],[1,{'name':'Stone'}]]}");
	inspected_send(&h.it, "SetChunk", "{'x':-1}");
	inspected_send(&h.it, "ServerSetBlock", "{'x':-1,'y':2,'z':3,'blockId':1}");
	inspected_send(&h.it, "Ping", "{'id':1}");
	h.it.now_us += 25000;
	inspected_send(&h.it, "Pong", "{'id':1,'type':'Raw'}");
}

static void assert_number(hygate_entity entity, enum hygate_number what, double expected)
{
	double number;

	assert_true(hygate_entity_number(h.hg, ALICE, entity, what, &number));
	assert_true(number == expected);
}

TEST(entities_blocks_and_ping_are_read)
{
	hygate_entity ids[3] = { 0 };
	double ms;
	bool set;

	play(NULL);
	spawn_boar();
	update(3, PLACED);
	slide(true);
	place_stone_and_ping();
	assert_true(hygate_own_entity(h.hg, ALICE, ids) && ids[0] == OWN);
	assert_int_equal(hygate_entities(h.hg, ALICE, ids, 2), 3);
	assert_true(ids[0] == 3 && ids[1] == OWN && !ids[2]);
	assert_number(OWN, HYGATE_Y, 2.5);
	assert_number(OWN, HYGATE_SPEED, 0);
	assert_number(OWN, HYGATE_HEALTH, 40);
	assert_number(OWN, HYGATE_MAX_HEALTH, 100);
	assert_number(BOAR, HYGATE_SCALE, 2);
	assert_string_equal(hygate_entity_text(h.hg, ALICE, BOAR, HYGATE_NAME, NULL), "Boris");
	assert_string_equal(hygate_entity_text(h.hg, ALICE, BOAR, HYGATE_MODEL, NULL), "Boar");
	assert_string_equal(hygate_entity_text(h.hg, ALICE, OWN, HYGATE_STATE, NULL), "sliding");
	assert_true(hygate_entity_flag(h.hg, ALICE, OWN, "Sliding", &set) && set);
	assert_true(hygate_entity_flag(h.hg, ALICE, OWN, "flying", &set) && !set);
	assert_string_equal(hygate_entity_json(h.hg, ALICE, BOAR, "Nameplate"), "{\"text\":\"Boris\"}");
	assert_string_equal(hygate_block(h.hg, ALICE, -1, 2, 3), "Stone");
	assert_true(hygate_ping_ms(h.hg, ALICE, &ms) && ms == 25);
	hosted_fini(&h);
}

TEST(what_is_not_known_fails_with_its_reason)
{
	hygate_entity own;
	double number;
	bool set;

	hosted_init(&h, 258, NULL);
	assert_refused(h.hg, hygate_own_entity(h.hg, ALICE, &own), "no store yet");
	hosted_fini(&h);
	play(NULL);
	assert_refused(h.hg, hygate_entity_has(h.hg, ALICE, BOAR, NULL), "does not see entity 9");
	assert_refused(h.hg, hygate_entity_has(h.hg, ALICE, OWN, "Nameplate"), "has no Nameplate");
	assert_refused(h.hg, hygate_entity_number(h.hg, ALICE, OWN, HYGATE_SCALE, &number), "has no scale");
	assert_refused(h.hg, hygate_entity_flag(h.hg, ALICE, OWN, "flyng", &set), "flying");
	assert_refused(h.hg, hygate_entity_json(h.hg, ALICE, OWN, "Transform"), "no JSON");
	assert_refused(h.hg, hygate_block(h.hg, ALICE, 0, 0, 0), "not loaded");
	assert_refused(h.hg, hygate_ping_ms(h.hg, ALICE, &number), "not answered");
	hosted_leave(&h);
	assert_refused(h.hg, hygate_own_entity(h.hg, ALICE, &own), "has left");
	hosted_fini(&h);
}

static void released(struct hygate *hg, void *value)
{
	hg_buf_printf(&notes, "released %d;", *(int *)value);
	assert_refused(hg, hygate_entities(hg, ALICE, NULL, 0), "release function");
	assert_false(hygate_register_resource(hg, "late", 1, NULL));
}

static void note(struct hygate *hg, hygate_player player, hygate_entity entity, void *what)
{
	assert_true(hygate_entity_has(hg, player, entity, NULL));
	hg_buf_printf(&notes, "%s %d;", (const char *)what, entity);
}

static void set_mark(hygate_entity entity, int value)
{
	assert_true(hygate_component_set(h.hg, ALICE, entity, mark, &value));
}

TEST(each_value_is_released_once_however_it_goes)
{
	play(NULL);
	spawn_boar();
	mark = hygate_register_component(h.hg, "Model", sizeof(int), released);
	*(int *)hygate_resource(h.hg, ALICE, hygate_register_resource(h.hg, "sum", sizeof(int), released)) +=
		6;
	set_mark(BOAR, 1);
	set_mark(BOAR, 2);
	assert_true(
		hygate_component_set(h.hg, ALICE, OWN, mark, hygate_component_get(h.hg, ALICE, BOAR, mark)));
	assert_true(hygate_entity_has(h.hg, ALICE, OWN, "probe:Model") &&
		    !hygate_entity_has(h.hg, ALICE, OWN, "Model"));
	assert_true(hygate_component_remove(h.hg, ALICE, OWN, mark));
	assert_null(hygate_component_get(h.hg, ALICE, OWN, mark));
	set_mark(OWN, 3);
	inspected_send(&h.it, "EntityUpdates", "{'removed':[9]}");
	inspected_send(&h.it, "JoinWorld", "{'clearWorld':true}");
	assert_notes("released 1;released 2;released 2;released 3;");
	spawn_boar();
	set_mark(BOAR, 4);
	hosted_fini(&h);
	assert_notes("released 4;released 6;");
}

TEST(faulty_registrations_are_refused)
{
	play(NULL);
	mark = hygate_register_component(h.hg, "mark", 0, NULL);
	assert_refused(h.hg, hygate_register_component(h.hg, "mark", 0, NULL), "registered already");
	assert_refused(h.hg, hygate_register_component(h.hg, "other:mark", 0, NULL), "letters, digits");
	assert_refused(h.hg, hygate_register_component(h.hg, "big", 1025, NULL), "at most 1024");
	assert_refused(h.hg, hygate_register_system(h.hg, HYGATE_TICK, "Modell", note, ""), "did you mean");
	assert_refused(h.hg, hygate_register_system(h.hg, HYGATE_TICK, NULL, NULL, NULL), "NULL");
	assert_refused(h.hg, hygate_resource(h.hg, ALICE, mark), "no resource");
	assert_refused(h.hg, hygate_component_remove(h.hg, ALICE, OWN, mark + 1), "no component");
	hosted_fini(&h);
}

static void mark_it(struct hygate *hg, hygate_player player, hygate_entity entity, void *user)
{
	hygate_entity ids[2];

	(void)user;
	assert_true(hygate_entities(hg, player, ids, 2) == 2 && ids[1] == entity);
	set_mark(entity, entity);
	assert_null(hygate_component_get(hg, player, entity, mark));
}

TEST(systems_follow_their_queries_and_change_through_commands)
{
	hosted_init(&h, 258, NULL);
	assert_true(hygate_register_system(h.hg, HYGATE_TICK, "Equipment", note, "before any player"));
	hosted_fini(&h);
	play(NULL);
	mark = hygate_register_component(h.hg, "mark", sizeof(int), released);
	hygate_register_system(h.hg, HYGATE_ADDED, "Nameplate", mark_it, NULL);
	hygate_register_system(h.hg, HYGATE_TICK, "Model, probe:mark", note, "tick");
	hygate_register_system(h.hg, HYGATE_REMOVED, NULL, note, "removed");
	spawn_boar();
	next_second();
	inspected_send(&h.it, "EntityUpdates", "{'removed':[9]}");
	assert_notes("tick 9;removed 9;released 9;");
	spawn_boar();
	hosted_leave(&h);
	assert_notes("released 9;");
	hosted_fini(&h);
}

static void quit(struct hygate *hg, hygate_player player, hygate_entity entity, void *user)
{
	note(hg, player, entity, user);
	set_mark(entity, 2);
	assert_refused(hg, hygate_register_component(hg, "late", 0, NULL), "from a system");
	assert_true(hygate_deregister(hg, handle) && hygate_deregister(hg, mark));
	assert_refused(hg, hygate_component_get(hg, player, entity, mark), "no component");
}

TEST(a_system_can_deregister_itself_and_its_component)
{
	play(NULL);
	spawn_boar();
	mark = hygate_register_component(h.hg, "mark", sizeof(int), released);
	set_mark(OWN, 1);
	handle = hygate_register_system(h.hg, HYGATE_TICK, NULL, quit, "quit");
	hygate_register_system(h.hg, HYGATE_TICK, "probe:mark", note, "stale");
	next_second();
	mark = hygate_register_component(h.hg, "mark", sizeof(int), NULL);
	set_mark(OWN, 3);
	next_second();
	hosted_fini(&h);
	assert_true(strstr(hg_buf_text(&notes), "quit") && !strstr(hg_buf_text(&notes) + 1, "quit"));
	assert_contains(hg_buf_text(&notes), "released 2;");
	assert_null(strstr(hg_buf_text(&notes), "stale"));
	hg_buf_fini(&notes);
	notes = (struct hg_buf){ 0 };
}

TEST(the_example_counts_own_slides)
{
	play(built_path("docs/examples/slides.so"));
	update(BOAR, "{'$type':'MovementStatesUpdate','movementStates':{}}");
	update(BOAR, "{'$type':'MovementStatesUpdate','movementStates':{'sliding':true}}");
	for (int i = 0; i < 5; i++)
		slide(i != 2);
	assert_false(hygate_entity_has(h.hg, ALICE, BOAR, "slides:count"));

	const struct hg_shadow *shadow = hg_conn_shadow(h.it.conn);
	const struct hg_store *store = hg_entities_store(shadow);
	const unsigned *count = hg_store_get(store, hg_entities_own(shadow),
					     hg_registry_component(hg_store_registry(store), "slides:count"));

	assert_true(count && *count == 2);
	hosted_fini(&h);
}

/* A failed assert() lets the line through instead. */
TEST(a_script_reads_the_store)
{
	play(scratch_write(
		"t.lua",
		"hygate.filter('ChatMessage', function(_, p)\n"
		"assert(p.health == 40 and p.max_health == 100 and p.position.y == 2.5)\n"
		"assert(p.movement.sliding and p.movement.flying == false and p.state == 'sliding')\n"
		"assert(p.model == nil and p.ping == 25 and p.speed == 0 and p.entity_count == 2)\n"
		"assert(p:block(-0.5, 2.9, 3) == 'Stone' and not p:block(0/0, 0, 1e99))\n"
		"local boar = p:entity(9)\n"
		"assert(boar.name == 'Boris' and boar.model == 'Boar' and boar.scale == 2)\n"
		"assert(not (boar.own or boar.position or boar.movement or boar.health))\n"
		"assert(boar:has('Model') and boar:json('Nameplate'):find('Boris'))\n"
		"assert(p:entities()[2] == boar and p:entities()[1] == p:entity())\n"
		"assert(not p:entity(8) and not p:entity(9 + (1 << 32)) and not boar:json('Item'))\n"
		"assert(select(2, pcall(function() return p.helth end)):find('health'))\n"
		"assert(select(2, pcall(function() return boar.nme end)):find('name'))\n"
		"return 'drop' end)"));
	spawn_boar();
	slide(true);
	place_stone_and_ping();
	assert_string_equal(inspected_send(&h.it, "ChatMessage", "{'message':'hi'}"), "");
	hosted_fini(&h);
}

TEST(a_script_hears_events_until_it_is_replaced)
{
	struct hg_problems problems = { 0 };

	play(scratch_write("t.lua",
			   "hygate.on_movement(function() while true do end end)\n"
			   "hygate.on_movement(function(p, e, flag, started)\n"
			   "p:tell(e.id .. flag .. tostring(started)) end)\n"
			   "hygate.on_entity_added(function(p, e) p:tell('hi ' .. tostring(e.name)) end)\n"
			   "hygate.on_entity_removed(function(p, e) kept = e p:tell('bye ' .. e.id) end)\n"
			   "hygate.on_world_change(function(p)\n"
			   "if kept and not kept.present then p:tell('new world') end end)"));
	slide(true);
	assert_contains(hosted_delivered(&h), "7slidingtrue");
	spawn_boar();
	assert_contains(hosted_delivered(&h), "hi Boris");
	assert_contains(inspected_send(&h.it, "EntityUpdates", "{'removed':[9]}"), "bye 9");
	inspected_send(&h.it, "JoinWorld", "{'clearWorld':true}");
	assert_contains(inspected_send(&h.it, "SetClientId", "{'clientId':7}"), "new world");

	scratch_write("t.lua",
		      "once = hygate.on_entity_added(function(p) once:cancel() p:tell('fresh') end)");
	hosted_reload(&h, scratch_path("t.lua"), &problems);
	spawn_boar();
	assert_contains(hg_buf_text(&h.it.delivered), "fresh");
	assert_null(strstr(hosted_delivered(&h), "hi Boris"));
	update(OWN, PLACED);
	assert_null(strstr(hosted_delivered(&h), "fresh"));
	hosted_fini(&h);
}

static void broadcast_another(struct hygate *hg, hygate_player player, hygate_entity entity, void *user)
{
	char json[64];

	(void)player, (void)user;
	snprintf(json, sizeof json, "{\"updates\":[{\"networkId\":%d}]}", entity + 1);
	hg_buf_printf(&notes, "%s ", hygate_broadcast(hg, "EntityUpdates", json) ? "sent" : "refused");
}

TEST(a_handler_that_answers_its_own_broadcast_is_stopped)
{
	struct hg_buf message = { 0 };

	play(NULL);
	assert_true(hygate_register_system(h.hg, HYGATE_ADDED, NULL, broadcast_another, NULL));
	for (int first = 100; first <= 200; first += 100) {
		update(first, PLACED);
		for (int i = 0; i < 10 && h.broadcast.len; i++) {
			message.len = 0;
			hg_buf_add(&message, hg_buf_span(&h.broadcast));
			h.broadcast.len = 0;
			hg_plugin_host_receive(h.host, hg_buf_span(&message));
		}
		assert_notes("sent sent sent sent refused ");
		assert_contains(hygate_error(h.hg), "never end");
	}
	hg_buf_fini(&message);
	hosted_fini(&h);
}

static int *marked(hygate_entity entity)
{
	return hygate_component_get(h.hg, ALICE, entity, mark);
}

struct job {
	struct hygate_commands *commands;
	hygate_ref ref;
	bool submitted;
};

static void *set_and_submit(void *arg)
{
	struct job *job = arg;

	hygate_commands_set(job->commands, job->ref, mark, &(int){ 42 }, sizeof(int));
	job->submitted = hygate_commands_submit(job->commands);
	return NULL;
}

static struct job job_for(hygate_entity entity)
{
	return (struct job){ hygate_commands_new(h.hg, ALICE), hygate_entity_ref(h.hg, ALICE, entity),
			     false };
}

static bool run_on_a_thread(struct job job)
{
	pthread_t thread;

	assert_int_equal(pthread_create(&thread, NULL, set_and_submit, &job), 0);
	pthread_join(thread, NULL);
	return job.submitted;
}

TEST(another_thread_changes_the_store_through_a_command_buffer)
{
	play(NULL);
	spawn_boar();
	mark = hygate_register_component(h.hg, "mark", sizeof(int), NULL);
	assert_true(run_on_a_thread(job_for(BOAR)));
	assert_null(marked(BOAR));
	next_second();
	assert_int_equal(*marked(BOAR), 42);

	struct job job = job_for(BOAR);

	assert_true(hygate_commands_remove(job.commands, job.ref, mark));
	assert_true(hygate_commands_set(job.commands, job.ref, mark, "x", 1));
	assert_false(hygate_commands_set(job.commands, job.ref, mark, NULL, HG_COMPONENT_BYTES + 1));
	assert_true(hygate_commands_submit(job.commands));
	next_second();
	assert_null(marked(BOAR));
	hygate_commands_free(job_for(BOAR).commands);
	hosted_fini(&h);
}

TEST(a_command_buffer_may_outlive_its_entity_its_component_and_its_player)
{
	play(NULL);
	spawn_boar();
	mark = hygate_register_component(h.hg, "mark", sizeof(int), NULL);

	struct job job = job_for(BOAR);

	inspected_send(&h.it, "EntityUpdates", "{'removed':[9]}");
	spawn_boar();
	assert_true(run_on_a_thread(job));
	next_second();
	assert_null(marked(BOAR));

	assert_true(run_on_a_thread(job_for(BOAR)));
	assert_true(hygate_deregister(h.hg, mark));
	mark = hygate_register_component(h.hg, "other", sizeof(int), NULL);
	next_second();
	assert_null(marked(BOAR));

	job = job_for(BOAR);
	hosted_leave(&h);
	assert_false(run_on_a_thread(job));
	hosted_fini(&h);
}

enum { FIRST_OF_CROWD = 100, CROWD = 64 };

static void add_x_and_unmark_the_odd(const struct hygate_row *row, void *user)
{
	pthread_t *threads = user;

	threads[row->entity - FIRST_OF_CROWD] = pthread_self();
	*(int *)row->value += (int)row->position[0];
	if (row->entity % 2)
		hygate_commands_remove(row->commands, row->ref, mark);
}

TEST(a_parallel_system_shares_the_entities_among_threads)
{
	pthread_t threads[CROWD];

	play(NULL);
	mark = hygate_register_component(h.hg, "mark", sizeof(int), NULL);
	for (int id = FIRST_OF_CROWD; id < FIRST_OF_CROWD + CROWD; id++) {
		update(id, PLACED);
		assert_true(hygate_component_set(h.hg, ALICE, id, mark, &id));
	}
	assert_refused(h.hg,
		       hygate_register_parallel_system(h.hg, mark, NULL, 0, add_x_and_unmark_the_odd, NULL),
		       "1 to 64 threads");
	assert_true(hygate_register_parallel_system(h.hg, mark, "Transform", 4, add_x_and_unmark_the_odd,
						    threads));
	next_second();
	for (int id = FIRST_OF_CROWD; id < FIRST_OF_CROWD + CROWD; id += 2) {
		assert_int_equal(*marked(id), id + 1);
		assert_null(marked(id + 1));
	}
	assert_false(pthread_equal(threads[0], threads[CROWD - 1]));
	hosted_fini(&h);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(entities_blocks_and_ping_are_read),
		cmocka_unit_test(what_is_not_known_fails_with_its_reason),
		cmocka_unit_test(each_value_is_released_once_however_it_goes),
		cmocka_unit_test(faulty_registrations_are_refused),
		cmocka_unit_test(systems_follow_their_queries_and_change_through_commands),
		cmocka_unit_test(a_system_can_deregister_itself_and_its_component),
		cmocka_unit_test(the_example_counts_own_slides),
		cmocka_unit_test(a_script_reads_the_store),
		cmocka_unit_test(a_script_hears_events_until_it_is_replaced),
		cmocka_unit_test(a_handler_that_answers_its_own_broadcast_is_stopped),
		cmocka_unit_test(another_thread_changes_the_store_through_a_command_buffer),
		cmocka_unit_test(a_command_buffer_may_outlive_its_entity_its_component_and_its_player),
		cmocka_unit_test(a_parallel_system_shares_the_entities_among_threads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
