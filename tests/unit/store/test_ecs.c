#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/rng.h"
#include "store/ecs/commands.h"
#include "tests/support/test.h"

/* NUMBER and OWNED are an int64_t, TAG is empty, and finishing an OWNED is counted. */
enum { NUMBER, OWNED, TAG, COMPONENTS };

static struct hg_registry *registry;
static struct hg_store *store;
static size_t finished;
static struct hg_buf heard;
static const char poked[] = "poked";
static const struct hg_query numbers = { .all.words = { 1u << NUMBER } };

static void finish(void *user, void *value)
{
	(void)user, (void)value;
	finished++;
}

static void begin(void)
{
	registry = hg_registry_new();
	hg_registry_add_component(registry, &(struct hg_data_type){ "Number", sizeof(int64_t), NULL, NULL });
	hg_registry_add_component(registry, &(struct hg_data_type){ "Owned", sizeof(int64_t), finish, NULL });
	hg_registry_add_component(registry, &(struct hg_data_type){ "Tag", 0, NULL, NULL });
	store = hg_store_new(registry, NULL);
	finished = 0;
}

static void end(void)
{
	hg_store_free(store);
	hg_registry_free(registry);
	hg_buf_fini(&heard);
}

static struct hg_ref add(int64_t number)
{
	struct hg_holder holder = { .registry = registry };

	*(int64_t *)hg_holder_ensure(&holder, NUMBER) = number;

	struct hg_ref ref = hg_store_add(store, &holder, HG_REASON_SPAWN);

	hg_holder_fini(&holder);
	return ref;
}

/* -1 if it lacks it. */
static int64_t get(struct hg_ref ref, int component)
{
	const int64_t *value = hg_store_get(store, ref, component);

	return value ? *value : -1;
}

TEST(a_ref_dies_with_its_entity_even_when_the_slot_is_reused)
{
	begin();
	struct hg_ref old = add(1);

	assert_false(hg_store_has(store, (struct hg_ref){ 0 }));
	hg_store_remove(store, old, HG_REASON_REMOVE, NULL);
	assert_false(hg_store_has(store, old));

	struct hg_ref heir = add(2);

	assert_int_equal(heir.index, old.index);
	assert_null(hg_store_ensure(store, old, TAG));
	hg_store_remove(store, old, HG_REASON_REMOVE, NULL);
	hg_store_drop(store, old, NUMBER);
	hg_store_put(store, old, OWNED, &(int64_t){ 5 });
	assert_int_equal(finished, 1);
	assert_int_equal(get(old, NUMBER), -1);
	assert_int_equal(get(heir, NUMBER), 2);
	end();
}

TEST(put_replaces_and_drop_ignores_what_is_absent)
{
	begin();
	struct hg_ref ref = add(1);

	hg_store_drop(store, ref, OWNED);
	hg_store_put(store, ref, OWNED, &(int64_t){ 5 });
	assert_int_equal(finished, 0);
	hg_store_put(store, ref, OWNED, &(int64_t){ 6 });
	assert_int_equal(finished, 1);
	assert_int_equal(get(ref, OWNED), 6);
	hg_store_drop(store, ref, OWNED);
	assert_int_equal(finished, 2);
	assert_int_equal(get(ref, NUMBER), 1);
	assert_int_equal(*(int64_t *)hg_store_ensure(store, ref, OWNED), 0);
	end();
	assert_int_equal(finished, 3);
}

static void hear(void *user, struct hg_store *from, struct hg_ref ref, enum hg_reason reason,
		 struct hg_commands *commands)
{
	(void)user, (void)from, (void)commands;
	hg_buf_printf(&heard, "%s %d, ", (const char *[]){ "spawn", "load", "remove", "unload" }[reason],
		      (int)get(ref, NUMBER));
}

TEST(a_holder_carries_an_entity_out_and_in_and_systems_hear_why)
{
	const struct hg_system system = { .query = numbers, .added = hear, .removed = hear };

	begin();
	hg_registry_add_system(registry, &system);

	struct hg_holder holder = { .registry = registry };
	struct hg_ref ref = add(7);

	hg_store_put(store, ref, OWNED, &(int64_t){ 5 });
	hg_store_remove(store, ref, HG_REASON_UNLOAD, &holder);
	assert_int_equal(finished, 0);
	assert_null(hg_holder_get(&holder, TAG));
	ref = hg_store_add(store, &holder, HG_REASON_LOAD);
	assert_int_equal(get(ref, OWNED), 5);
	assert_null(hg_holder_get(&holder, OWNED));
	hg_store_add(store, &holder, HG_REASON_SPAWN);
	hg_store_remove(store, ref, HG_REASON_REMOVE, NULL);
	assert_string_equal(hg_buf_text(&heard), "spawn 7, unload 7, load 7, remove 7, ");
	hg_holder_fini(&holder);
	end();
}

static void sum(void *user, struct hg_store *from, const struct hg_chunk *chunk, struct hg_commands *commands)
{
	const int64_t *column = hg_chunk_column(chunk, NUMBER);

	(void)from, (void)commands;
	for (size_t i = 0; i < chunk->count; i++)
		*(int64_t *)user += column[i];
}

static int64_t sum_of(unsigned all, unsigned none)
{
	int64_t total = 0;

	hg_store_each(store, &(struct hg_query){ { { all | 1u << NUMBER } }, { { none } } }, sum, &total);
	return total;
}

TEST(queries_systems_and_counts_go_by_archetype)
{
	int64_t ticked = 0;
	const struct hg_system system = { .query = numbers, .tick = sum, .user = &ticked };

	begin();
	for (int i = 0; i < 33; i++)
		add(1);
	hg_store_ensure(store, add(100), TAG);
	assert_int_equal(sum_of(1u << TAG, 0), 100);
	assert_int_equal(sum_of(0, 1u << TAG), 33);
	assert_int_equal(hg_store_count(store).entities, 34);
	assert_int_equal(hg_store_count(store).chunks, 4);
	assert_int_equal(hg_store_count(store).archetypes, 2);
	hg_registry_add_system(registry, &system);
	hg_store_tick(store);
	hg_registry_drop_system(registry, &system);
	hg_store_tick(store);
	assert_int_equal(ticked, 133);
	end();
}

TEST(each_store_has_its_own_resource)
{
	begin();
	int resource = hg_registry_add_resource(registry,
						&(struct hg_data_type){ "Score", sizeof(int), finish, NULL });
	struct hg_store *other = hg_store_new(registry, NULL);

	*(int *)hg_store_resource(store, resource) = 3;
	assert_int_equal(*(int *)hg_store_resource(other, resource), 0);
	assert_int_equal(*(int *)hg_store_resource(store, resource), 3);
	hg_store_free(other);
	hg_registry_drop_resource(registry, resource);
	end();
	assert_int_equal(finished, 2);
}

static void handle(void *user, struct hg_store *from, struct hg_ref ref, const void *data,
		   struct hg_commands *commands)
{
	(void)user, (void)from;
	assert_true(hg_registry_is_busy(registry));
	hg_buf_printf(&heard, "%s %d, ", (const char *)data, (int)get(ref, NUMBER));
	hg_commands_drop(commands, ref, NUMBER);
}

TEST(an_entitys_event_asks_the_query_and_the_stores_does_not)
{
	const struct hg_system system = { .query = numbers, .event = poked, .handle = handle };

	begin();
	struct hg_ref ref = add(4);

	assert_false(hg_registry_handles(registry, poked));
	hg_registry_add_system(registry, &system);
	assert_true(hg_registry_handles(registry, poked));
	hg_store_raise(store, ref, &system, "another event");
	hg_store_raise(store, ref, poked, "first");
	hg_store_raise(store, ref, poked, "no longer matches");
	hg_store_raise(store, (struct hg_ref){ 0 }, poked, "store");
	assert_string_equal(hg_buf_text(&heard), "first 4, store -1, ");
	end();
}

static void command_add(struct hg_commands *commands, int64_t number)
{
	struct hg_holder holder = { .registry = registry };

	*(int64_t *)hg_holder_ensure(&holder, NUMBER) = number;
	hg_commands_add(commands, &holder, HG_REASON_SPAWN);
	hg_holder_fini(&holder);
}

static void replace(void *user, struct hg_store *from, const struct hg_chunk *chunk,
		    struct hg_commands *commands)
{
	int64_t *column = hg_chunk_column(chunk, NUMBER);

	(void)user;
	for (size_t i = 0; i < chunk->count; i++) {
		command_add(commands, ++column[i] + 1000);
		hg_commands_remove(commands, chunk->refs[i], HG_REASON_REMOVE);
		hg_commands_put(commands, chunk->refs[i], OWNED, &column[i]);
		assert_true(!from || hg_store_has(from, chunk->refs[i]));
	}
}

/* Serially, for no threads. */
static char *heard_of_replacing(size_t threads)
{
	const struct hg_system system = { .added = hear, .removed = hear };

	begin();
	for (int i = 0; i < 200; i++)
		hg_store_ensure(store, add(i), i % 3 ? NUMBER : TAG);
	hg_registry_add_system(registry, &system);
	if (threads)
		hg_store_each_parallel(store, &numbers, threads, replace, NULL);
	else
		hg_store_each(store, &numbers, replace, NULL);
	assert_int_equal(sum_of(0, 0), 200 * 1000 + 200 * 201 / 2);
	assert_int_equal(finished, 200);

	char *text = hg_strdup(hg_buf_text(&heard));

	end();
	return text;
}

TEST(commands_wait_for_the_visit_and_keep_their_order_in_parallel)
{
	char *serial = heard_of_replacing(0);

	assert_contains(serial, "spawn 1002, remove 2, spawn 1003, remove 3, ");
	for (size_t threads = 1; threads < 1000; threads *= 5) {
		char *parallel = heard_of_replacing(threads);

		assert_string_equal(parallel, serial);
		free(parallel);
	}
	free(serial);
}

static void breed(void *user, struct hg_store *from, struct hg_ref ref, enum hg_reason reason,
		  struct hg_commands *commands)
{
	(void)user, (void)from, (void)ref, (void)reason;
	command_add(commands, 1);
}

TEST(systems_that_set_each_other_off_come_to_an_end)
{
	const struct hg_system system = { .added = breed, .removed = breed };

	begin();
	hg_registry_add_system(registry, &system);
	add(1);
	assert_in_range(hg_store_count(store).entities, 2, 16);
	end();
}

static void *submit_hundred(void *arg)
{
	for (int i = 0; i < 100; i++) {
		struct hg_commands *commands = hg_commands_open(store);

		command_add(commands, 1);
		if (!hg_commands_submit(commands))
			hg_commands_release(commands);
	}
	return arg;
}

TEST(other_threads_commands_are_carried_out_at_a_tick)
{
	pthread_t threads[4];

	begin();
	submit_hundred(NULL);
	assert_int_equal(sum_of(0, 0), 0);
	for (size_t i = 0; i < HG_COUNT(threads); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, submit_hundred, NULL), 0);
	for (size_t i = 0; i < HG_COUNT(threads); i++) {
		hg_store_tick(store);
		pthread_join(threads[i], NULL);
	}
	hg_store_tick(store);
	assert_int_equal(sum_of(0, 0), 500);
	for (int i = 0; i < 11; i++)
		submit_hundred(NULL);
	hg_store_tick(store);
	assert_int_equal(sum_of(0, 0), 500 + HG_SUBMITTED_BUFFERS);
	submit_hundred(NULL);
	end();
}

TEST(a_command_buffer_is_bounded_and_returns_to_the_pool_empty)
{
	begin();
	struct hg_commands *commands = hg_commands_open(store);
	struct hg_ref ref = { 0, 1 };
	size_t taken = 0;

	while (hg_commands_put(commands, ref, OWNED, &(int64_t){ 1 }))
		assert_true(++taken < HG_COMMANDS_BYTES / sizeof(int64_t));
	hg_commands_release(commands);
	assert_int_equal(finished, taken);
	assert_ptr_equal(hg_commands_open(store), commands);
	assert_true(hg_commands_drop(commands, ref, OWNED));
	hg_commands_release(commands);
	assert_int_equal(finished, taken);
	end();
}

TEST(a_dropped_component_type_leaves_its_number_to_one_of_another_size)
{
	struct hg_data_type large = { "Large", HG_COMPONENT_BYTES + 1, NULL, NULL };
	struct hg_ref refs[40];

	begin();
	for (size_t i = 0; i < HG_COUNT(refs); i++)
		hg_store_ensure(store, refs[i] = add(1), OWNED);
	hg_registry_drop_component(registry, OWNED);
	assert_int_equal(finished, HG_COUNT(refs));
	assert_int_equal(hg_registry_component(registry, "Owned"), HG_NO_COMPONENT);
	assert_int_equal(hg_registry_add_component(registry, &large), HG_NO_COMPONENT);
	large.bytes--;
	assert_int_equal(hg_registry_add_component(registry, &large), OWNED);
	assert_int_equal(hg_registry_add_component(registry, &large), HG_NO_COMPONENT);
	for (size_t i = 0; i < HG_COUNT(refs); i++)
		memset(hg_store_ensure(store, refs[i], OWNED), 0xff, large.bytes);
	assert_int_equal(sum_of(0, 0), HG_COUNT(refs));
	end();
}

static void *trespass(void *arg)
{
	hg_store_has(store, (struct hg_ref){ 0 });
	return arg;
}

TEST(use_from_another_thread_is_asserted)
{
	pid_t child = fork();
	pthread_t thread;
	int status;

	if (!child) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
		close(STDERR_FILENO);
		begin();
		if (!pthread_create(&thread, NULL, trespass, NULL))
			pthread_join(thread, NULL);
		_exit(0);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

enum { MODELLED = 150, MODEL_COMPONENTS = 10 };

struct model {
	struct hg_ref ref;
	bool alive;
	int64_t values[MODEL_COMPONENTS]; /* -1 where it lacks one */
};

/* Spread over both words of a mask. */
static int component_for(size_t c)
{
	return c ? 13 * (int)c : NUMBER;
}

static void change(struct hg_rng *rng, struct model *one)
{
	size_t c = hg_rng_below(rng, MODEL_COMPONENTS);
	int64_t value = hg_rng_below(rng, 1000);
	unsigned action = hg_rng_below(rng, 20);

	if (!action) {
		hg_store_remove(store, one->ref, HG_REASON_REMOVE, NULL);
		one->alive = false;
	} else if (action < 6 && !one->alive) {
		*one = (struct model){ add(value), true, { value } };
		memset(one->values + 1, 0xff, sizeof one->values - sizeof value);
	} else if (action < 13) {
		hg_store_put(store, one->ref, component_for(c), &value);
		one->values[c] = value;
	} else {
		hg_store_drop(store, one->ref, component_for(c));
		one->values[c] = -1;
	}
}

static void compare(const struct model *all)
{
	int64_t total = 0;
	size_t alive = 0;

	for (const struct model *one = all; one < all + MODELLED; one++) {
		assert_int_equal(hg_store_has(store, one->ref), one->alive);
		for (size_t c = 0; c < MODEL_COMPONENTS; c++)
			assert_int_equal(get(one->ref, component_for(c)), one->alive ? one->values[c] : -1);
		alive += one->alive;
		total += one->alive && one->values[1] < 0 ? HG_MAX(one->values[0], 0) : 0;
	}
	assert_int_equal(hg_store_count(store).entities, alive);
	assert_int_equal(sum_of(0, 1u << component_for(1)), total);
}

TEST(random_changes_agree_with_a_plain_model)
{
	static struct model all[MODELLED];
	struct hg_rng rng = { 1 };

	begin();
	for (int c = COMPONENTS; c < HG_MAX_COMPONENTS; c++) {
		char *name = hg_format("Number %d", c);

		assert_int_equal(
			hg_registry_add_component(
				registry, &(struct hg_data_type){ name, sizeof(int64_t), NULL, NULL }),
			c);
		free(name);
	}
	for (int step = 0; step < 40000; step++) {
		change(&rng, &all[hg_rng_below(&rng, MODELLED)]);
		if (step % 100 == 0)
			compare(all);
	}
	end();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_ref_dies_with_its_entity_even_when_the_slot_is_reused),
		cmocka_unit_test(put_replaces_and_drop_ignores_what_is_absent),
		cmocka_unit_test(a_holder_carries_an_entity_out_and_in_and_systems_hear_why),
		cmocka_unit_test(queries_systems_and_counts_go_by_archetype),
		cmocka_unit_test(each_store_has_its_own_resource),
		cmocka_unit_test(an_entitys_event_asks_the_query_and_the_stores_does_not),
		cmocka_unit_test(commands_wait_for_the_visit_and_keep_their_order_in_parallel),
		cmocka_unit_test(systems_that_set_each_other_off_come_to_an_end),
		cmocka_unit_test(other_threads_commands_are_carried_out_at_a_tick),
		cmocka_unit_test(a_command_buffer_is_bounded_and_returns_to_the_pool_empty),
		cmocka_unit_test(a_dropped_component_type_leaves_its_number_to_one_of_another_size),
		cmocka_unit_test(use_from_another_thread_is_asserted),
		cmocka_unit_test(random_changes_agree_with_a_plain_model),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
