/* What `hygate demo` prints when it is over. */
#pragma once

#include "filters/chain.h"
#include "sim/scene.h"

#define HG_DEMO_RULE "drop ChatMessage if message contains \"" HG_SCENE_BANNED_WORD "\""

/* What the gateway's watcher saw. The gateway has one worker, and this is read once that has ended. */
struct hg_demo_traffic *hg_demo_traffic_new(void);
void hg_demo_traffic_free(struct hg_demo_traffic *traffic);
/* A gateway's `setup`, whose user is the traffic. */
void hg_demo_traffic_watch(void *user, struct hg_chain *chain);

/* Returns whether everyone played, the rule acted, and each planted fault was found. */
bool hg_demo_print_summary(const struct hg_scene *scene, const struct hg_demo_traffic *traffic);
/* The part of it which says that the stand-ins could not keep their pace, if they could not. */
void hg_demo_print_lag(const struct hg_scene *scene);
