/* One run of a workload against one contender: a new proxy process, with a load generator around it.
 *
 *   BENCH_CONTENDERS  Which of a workload's contenders run, such as "bare,full". All by default,
 *                     but those that are slow to run and that no target needs.
 *   BENCH_RUNS        Runs of each.
 *   BENCH_SECONDS     The length of a run, for the workloads that keep a pace.
 *   BENCH_OTHER       A shell command that becomes the contender "other": one process that relays QUIC from
 *                     $LISTEN to $BACKEND, each a HOST:PORT on loopback.
 *   BENCH_DURING      A shell command that runs while the proxy $PID is measured, and then gets SIGINT. */
#pragma once

#include "tests/bench/harness/bench.h"
#include "tests/bench/harness/load.h"
#include "tests/bench/harness/proxy.h"
#include "tests/bench/harness/traffic.h"

enum contender { DIRECT, NGINX, BARE, FULL, OTHER, CONTENDERS };

extern const char *const contender_names[CONTENDERS];

bool trial_is_chosen(enum contender contender);
/* For a contender that a workload leaves out unless BENCH_CONTENDERS names it. */
bool trial_is_named(enum contender contender);
int trial_runs(int by_default);
int trial_seconds(int by_default);

/* Fill in the fields down to `bystanders`. */
struct trial {
	enum contender contender;
	size_t players;
	int workers;   /* 0 is one */
	int rule_sets; /* so many times as many rules as the examples have; 0 is once */
	/* Optional, for "direct" and "full". Players with a generator and a server of their own, who must all
	 * join before any other. Only its `players` is filled in, and it begins and ends with this trial. */
	struct trial *bystanders;

	struct load load;
	struct proxy proxy;
	size_t entities, sections; /* that the store should hold, over all players */
	/* Between trial_start_clocks() and trial_stop_clocks(). */
	double proxy_cpu_s, load_cpu_s, wall_s;
	size_t packets, bytes;

	/* private */
	struct child during;
	size_t first_name; /* the number in the name of its first player */
};

void trial_init(struct trial *trial);
/* Checks that "full" has decoded and stored everything, and "bare" nothing. */
void trial_fini(struct trial *trial);

/* Takes these players from the handshake into the world, all at once. Each gets the tables, the columns of
 * `view`, and the herd of `entities` that is the first part of its reel in `herds`, or the common one if
 * that is NULL. */
void trial_join(struct trial *trial, size_t first, size_t count, const struct reel *view,
		const struct reel *herds, size_t entities);
/* Checks that "full" has the entity at this place in the player's store. */
void trial_check_entity(struct trial *trial, size_t player, const struct hg_sim_entity *entity);

void trial_start_clocks(struct trial *trial);
/* Once everything has arrived. */
void trial_stop_clocks(struct trial *trial);

/* A line of results; nothing if the contender did not run. */
void trial_print(const char *name, const struct samples *samples, int decimals, const char *unit);
/* Prints a figure, and whether its median is within the limit; nothing if it was not measured. */
void trial_judge_figure(const char *what, const struct samples *samples, int decimals, const char *unit,
			double limit);
/* Prints the ratios of each run's pair, and whether the target holds; nothing if one side
 * did not run. A limit of 0 is no target. */
void trial_judge(const char *what, const struct samples *these, const struct samples *those, double limit);
