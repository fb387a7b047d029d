/* A tab, in tui/tabs/, and what the tabs share. */
#pragma once

#include "tui/source.h"
#include "tui/widgets.h"

enum hg_tab_id {
	HG_TAB_PLAYERS,
	HG_TAB_ENTITIES,
	HG_TAB_MAP,
	HG_TAB_PACKETS,
	HG_TAB_CHAT,
	HG_TAB_FINDINGS,
	HG_TAB_STATISTICS,
	HG_TABS
};

/* A tab may change any of these but the first two. */
struct hg_desk {
	struct hg_board *board;
	struct hg_source *source;
	enum hg_tab_id tab;
	uint64_t player;  /* the selected one; the dashboard picks another if it is not on the board */
	int64_t entity;   /* the selected one of that player's, or HG_NO_ENTITY */
	bool has_slipped; /* `player` was picked in place of one who left, and the user may not have seen that
			   */
	bool is_typing;   /* the tab gets every key, as it was typed */
	bool is_busy;     /* set while drawing: the tab has work left, and wants another frame */
	char notice[256]; /* shown until the next key */
	struct hg_input searches[HG_TABS]; /* what / has typed, for a tab that has `is_searchable` */
};

/* Whether the text has the present tab's search in it, in any letter case. True without one. */
bool hg_desk_finds(const struct hg_desk *desk, struct hg_span text);
/* The selected player's, or NULL. */
struct hg_shadow *hg_desk_shadow(const struct hg_desk *desk);
/* Selects a player, and no entity if it is another than before. */
void hg_desk_select(struct hg_desk *desk, uint64_t id);

/* Every key is in the help. Some are in the bar too, or there only while a gateway takes actions. */
enum hg_offer { HG_IN_HELP, HG_IN_BAR, HG_IN_LIVE_BAR };

struct hg_binding {
	const char *keys, *does; /* "w", "why"; NULL ends a table */
	const char *explained;   /* for the help */
	enum hg_offer offer;
};

/* The dashboard itself takes q ? 1-7 Tab, [ and ] (another player), / if the tab is searchable, and in a
 * replay Space , . < > b B f F ( ) and the time bar. The tab gets every other key. */
struct hg_tab {
	const char *name;
	const struct hg_binding *bindings;
	bool is_searchable;
	size_t state_bytes; /* zeroed at first */
	/* The area is blank, and is 80x21 on the usual terminal. */
	void (*draw)(void *state, struct hg_desk *desk, struct hg_area area);
	void (*key)(void *state, struct hg_desk *desk, struct hg_key key);
	/* Optional. */
	void (*watch)(void *state, struct hg_desk *desk); /* after records came, whether it is shown or not */
	void (*fini)(void *state);
};

extern const struct hg_tab hg_players_tab, hg_entities_tab, hg_map_tab, hg_packets_tab, hg_chat_tab,
	hg_findings_tab, hg_statistics_tab;

/* The selected player's entities as a table, which the first tab shows too. */
struct hg_entity_list {
	struct hg_list list;
};

/* Follows desk->entity, and sets it. */
void hg_entity_list_draw(struct hg_entity_list *entities, struct hg_desk *desk, struct hg_area area,
			 bool has_focus);
bool hg_entity_list_key(struct hg_entity_list *entities, struct hg_desk *desk, struct hg_key key);
