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

/* The state that the tabs share. A tab may change any member but `model` and `source`. */
struct hg_ui_state {
	struct hg_model *model;
	struct hg_source *source;
	enum hg_tab_id tab;
	/* The selected player; the dashboard picks another if the model lacks this one. */
	uint64_t player;
	int64_t entity; /* that player's selected entity, or HG_NO_ENTITY */
	/* The selected player left and the dashboard picked another, which the user may not have noticed. */
	bool was_reselected;
	bool is_typing;   /* the tab gets every key, as it was typed */
	bool is_busy;     /* set while drawing: the tab has work left, and wants another frame */
	char notice[256]; /* shown until the next key */
	struct hg_line_editor searches[HG_TABS]; /* what / has typed, for a tab that has `is_searchable` */
};

/* Whether the text has the present tab's search in it, in any letter case. True without one. */
bool hg_ui_search_matches(const struct hg_ui_state *ui, struct hg_span text);
/* The selected player's shadow, or NULL. */
struct hg_shadow *hg_ui_shadow(const struct hg_ui_state *ui);
/* Selects a player. A change of player clears the selected entity. */
void hg_ui_select(struct hg_ui_state *ui, uint64_t id);

/* Every key is in the help. Some are in the bar too, or there only while a gateway takes actions. */
enum hg_key_visibility { HG_IN_HELP, HG_IN_BAR, HG_IN_LIVE_BAR };

struct hg_key_binding {
	const char *keys, *does; /* "w", "why"; NULL ends a table */
	const char *explained;   /* for the help */
	enum hg_key_visibility offer;
};

/* The dashboard itself takes q ? 1-7 Tab, [ and ] (another player), / if the tab is searchable, and in a
 * replay Space , . < > b B f F ( ) and the time bar. The tab gets every other key. */
struct hg_tab {
	const char *name;
	const struct hg_key_binding *bindings;
	bool is_searchable;
	size_t state_bytes; /* zeroed at first */
	/* The area is blank, and is 80x21 on the usual terminal. */
	void (*draw)(void *state, struct hg_ui_state *ui, struct hg_area area);
	void (*key)(void *state, struct hg_ui_state *ui, struct hg_key_event key);
	/* Optional. */
	void (*watch)(void *state,
		      struct hg_ui_state *ui); /* after records came, whether it is shown or not */
	void (*fini)(void *state);
};

extern const struct hg_tab hg_players_tab, hg_entities_tab, hg_map_tab, hg_packets_tab, hg_chat_tab,
	hg_findings_tab, hg_statistics_tab;

/* The selected player's entities as a table, which the first tab shows too. */
struct hg_entity_list {
	struct hg_list_view list;
};

/* Follows ui->entity, and sets it. */
void hg_entity_list_draw(struct hg_entity_list *entities, struct hg_ui_state *ui, struct hg_area area,
			 bool has_focus);
bool hg_entity_list_key(struct hg_entity_list *entities, struct hg_ui_state *ui, struct hg_key_event key);
