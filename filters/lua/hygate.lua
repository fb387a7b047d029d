---@meta
-- The API of docs/lua.md, for editors that use lua-language-server. hygate does not load this file.

---A struct, an array (from 1) or a map inside a packet. Valid until its callback returns.
---@class hygate.Part
---@field _type string Of a struct: its type's name, or the member that a union holds.
---@field [string|integer] any

---@class hygate.Packet: hygate.Part
---@field _name string
---@field _category string
---@field _id integer
---@field _direction "inbound"|"outbound"
---@field _size integer Of the payload as it came, uncompressed.
---@field _verdict "pass"|"edit"|"drop"|"kick"
---@field _rule string? The label of the rule, or the name of the plugin, that gave the verdict.
---@field _injected boolean Made by hygate or a plugin.
---@field _protected boolean It cannot be edited or dropped.

---What the store knows of an entity, or of a player's own. Each is nil where the client has not been told.
---@class hygate.Body
---@field model string?
---@field scale number?
---@field position { x: number, y: number, z: number }?
---@field speed number? Blocks a second.
---@field health number?
---@field max_health number?
---@field movement table<string, boolean>? Each flag of the player's build, such as `flying`.
---@field state string? The movement in words, such as "sprint-jumping".

---An entity as one player sees it. It reads the store afresh each time, so it can be kept.
---@class hygate.Entity: hygate.Body
---@field id integer The network id.
---@field present boolean
---@field own boolean It is the player.
---@field name string? On its nameplate.
---@field has fun(self: hygate.Entity, component: string): boolean
---@field json fun(self: hygate.Entity, component: string): string?

---Once the player has left, only `id` and `connected` can be read.
---@class hygate.Player: hygate.Body
---@field id integer
---@field connected boolean
---@field name string
---@field uuid string
---@field ip string
---@field build integer
---@field in_world boolean
---@field data table The script's own, for this player.
---@field ping number? The latest round trip, in milliseconds.
---@field entity_count integer
---@field entity fun(self: hygate.Player, id?: integer): hygate.Entity? Their own, without an id.
---@field entities fun(self: hygate.Player): hygate.Entity[] By rising id.
---@field block fun(self: hygate.Player, x: number, y: number, z: number): string?
---@field tell fun(self: hygate.Player, text: string): boolean, string?
---@field send fun(self: hygate.Player, packet: string, fields?: table): boolean, string?
---@field send_to_server fun(self: hygate.Player, packet: string, fields?: table): boolean, string?
---@field strike fun(self: hygate.Player, count?: integer): boolean, string?
---@field mute fun(self: hygate.Player, seconds: number, reason?: string): boolean, string? math.huge is for good.
---@field ban fun(self: hygate.Player, seconds: number, reason?: string): boolean, string? math.huge is for good.
---@field disconnect fun(self: hygate.Player, reason: string): boolean, string?

---@class hygate.Callback
---@field cancel fun(self: hygate.Callback): boolean

---@class hygate.WatchOptions
---@field direction? "inbound"|"outbound" Both, unless given.
---@field login? boolean Also before the player has joined.

---@class hygate.FilterOptions: hygate.WatchOptions
---@field on_error? "pass"|"drop" What becomes of the packet if the filter fails. An overrun always drops a player's.

---@alias hygate.Filter fun(packet: hygate.Packet, player: hygate.Player): "drop"|"pass"|nil
---@alias hygate.Watcher fun(packet: hygate.Packet, player: hygate.Player)
---@alias hygate.EntityHandler fun(player: hygate.Player, entity: hygate.Entity)
---@alias hygate.MovementHandler fun(player: hygate.Player, entity: hygate.Entity, flag: string, started: boolean)

---@class hygate
---@field name string The script's file name, without ".lua".
---@field worker integer From 1.
---@field workers integer
---@field settings table<string, string> The keys under [plugin.NAME].
---@field shared table<string, string|number|boolean> The same on every worker, and kept over reloads.
---@field shared_add fun(key: string, amount?: integer): integer
---@field stored table<string, string|number|boolean> The same on every worker, and kept over restarts.
---@field filter fun(packets: string, filter: hygate.Filter, options?: hygate.FilterOptions): hygate.Callback
---@field watch fun(packets: string, watcher: hygate.Watcher, options?: hygate.WatchOptions): hygate.Callback
---@field on_join fun(hook: fun(player: hygate.Player)): hygate.Callback
---@field on_leave fun(hook: fun(player: hygate.Player)): hygate.Callback
---@field on_world_change fun(hook: fun(player: hygate.Player)): hygate.Callback
---@field on_movement fun(handler: hygate.MovementHandler): hygate.Callback
---@field on_entity_added fun(handler: hygate.EntityHandler): hygate.Callback
---@field on_entity_removed fun(handler: hygate.EntityHandler): hygate.Callback
---@field on_shutdown fun(hook: fun())
---@field after fun(seconds: number, timer: fun()): hygate.Callback
---@field every fun(seconds: number, timer: fun()): hygate.Callback
---@field now fun(): number Seconds on a clock that never goes back.
---@field player fun(name_or_uuid: string): hygate.Player?
---@field players fun(): hygate.Player[]
---@field broadcast fun(packet: string, fields?: table): boolean, string?
---@field tell_everyone fun(text: string): boolean, string?
---@field tell fun(name_or_uuid: string, text: string): boolean, string? On any worker.
---@field notify fun(text: string): boolean, string?
---@field has fun(list: string, text: string?): boolean The list is one that the rules name.
---@field log fun(...: any)
---@field warn fun(...: any)
---@field error fun(...: any)
---@field debug fun(...: any)
hygate = {}
