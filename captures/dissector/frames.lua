-- Shows one whole frame of a known build, whatever carried it. Runs on Lua 5.2 and 5.4, so it has no bit operators.

---@alias ws.Range any A TvbRange
---@alias ws.Item any A TreeItem

---@class ws.Field
---@field [1] string name
---@field [2] integer type, in the build's types
---@field [3] integer null bit, or -1
---@field [4] integer offset; for a variable field that of its offset-table entry, or -1
---@field secret? boolean
---@field slot ws.Slot

---@class ws.Type
---@field kind string
---@field name string
---@field size integer
---@field fixed? boolean
---@field sparse? boolean
---@field limit integer
---@field mask integer
---@field element integer
---@field key integer
---@field fields ws.Field[]
---@field names table<integer, string> of an enum
---@field members table<integer, integer> of a union

---@class ws.Packet
---@field type integer
---@field max_bytes integer
---@field compressed? boolean
---@field opaque? boolean
---@field slot ws.Slot

---@class ws.Build
---@field number integer
---@field crc integer
---@field preferred? boolean
---@field connect? integer the id of Connect
---@field types ws.Type[]
---@field packets table<integer, ws.Packet>

---A type at one place in a struct, with the Wireshark field that shows it there.
---@class ws.Slot
---@field type ws.Type
---@field field any
---@field secret? boolean
---@field element? ws.Slot
---@field key? ws.Slot

---How many more values one captured packet may show. Overlapping offsets make a small payload arbitrarily large.
---@class ws.Budget
---@field values integer

---@class ws.Walk
---@field range ws.Range the payload
---@field bytes string the same
---@field types ws.Type[]
---@field budget ws.Budget

---@type ws.Build[]
local builds = ...

local HEADER_BYTES = 8
local MAX_DEPTH = 200 -- Wireshark gives up at 500 levels
local MAX_VALUES = 100000 -- and at a million items
local MAX_EXPANDED_BYTES = 64 * 1024 * 1024

local proto = Proto("hytale", "Hytale")
local notes = {
	malformed = ProtoExpert.new("hytale.malformed", "Malformed packet", expert.group.MALFORMED, expert.severity.ERROR),
	undecoded = ProtoExpert.new("hytale.undecoded", "Not decoded", expert.group.UNDECODED, expert.severity.NOTE),
	gap = ProtoExpert.new("hytale.gap", "Bytes are missing", expert.group.SEQUENCE, expert.severity.WARN),
}
proto.experts = { notes.malformed, notes.undecoded, notes.gap }

local fields, field_by_key = {}, {}

---Builds share a field where its name and its type are the same.
---@param path string
---@param form string a constructor of ProtoField
---@param label string
---@return any
local function field_for(path, form, label)
	local key = path .. " " .. form
	if not field_by_key[key] then
		field_by_key[key] = ProtoField[form]("hytale." .. path, label)
		fields[#fields + 1] = field_by_key[key]
	end
	return field_by_key[key]
end

-- An enum is its name, since the numbers move between builds.
local FORMS = {
	bool = "bool", int = "int32", float = "float", uuid = "guid", text = "string", bytes = "bytes",
	enum = "string", struct = "none", union = "string",
}
local WIDE_FORMS = { int = "int64", float = "double" }

---@param types ws.Type[]
---@param type ws.Type
---@param path string
---@param label string
---@return ws.Slot
local function slot_for(types, type, path, label)
	if FORMS[type.kind] then
		local form = type.size == 8 and WIDE_FORMS[type.kind] or FORMS[type.kind]
		return { type = type, field = field_for(path, form, label) }
	end
	local slot = { type = type, field = field_for(path .. ".count", "int32", label) }
	if type.kind == "map" then
		slot.key = slot_for(types, types[type.key], path .. ".key", "key")
		slot.element = slot_for(types, types[type.element], path .. ".value", "value")
	else
		slot.element = slot_for(types, types[type.element], path, label)
	end
	return slot
end

for _, build in ipairs(builds) do
	for _, type in ipairs(build.types) do
		for _, field in ipairs(type.fields or {}) do
			local path, own = type.name .. "." .. field[1], build.types[field[2]]
			field.slot = field.secret and { type = own, field = field_for(path, "string", field[1]), secret = true }
				or slot_for(build.types, own, path, field[1])
		end
	end
	for _, packet in pairs(build.packets) do
		local type = build.types[packet.type]
		packet.slot = slot_for(build.types, type, type.name, type.name)
	end
end

local header = {
	length = field_for("length", "int32", "Length"),
	id = field_for("id", "int32", "Packet id"),
	name = field_for("name", "string", "Packet name"),
	build = field_for("build", "int32", "Build"),
}
proto.fields = fields

---Ends the walk of a payload with an expert note.
---@param note any
---@param format string
---@param ... any
local function stop(note, format, ...)
	error({ note = note, text = format:format(...) })
end

---@param walk ws.Walk
---@param at integer
---@param size integer
local function need(walk, at, size)
	if at + size > #walk.bytes then
		stop(notes.malformed, "The payload ends at byte %d, but a value needs %d at byte %d", #walk.bytes, size, at)
	end
end

---Wireshark refuses an empty range at the end of another.
---@param range ws.Range
---@param at integer
---@param size integer
---@return ws.Range
local function part(range, at, size)
	if at < range:len() then
		return range:range(at, size)
	end
	return at > 0 and range:range(at - 1, 0) or range
end

---@param walk ws.Walk
---@param at integer
---@param size integer
---@return ws.Range
local function take(walk, at, size)
	need(walk, at, size)
	return part(walk.range, at, size)
end

---@param bytes string
---@param at integer counted from 0
---@param size integer
---@return integer
local function unsigned(bytes, at, size)
	local n = 0
	for i = at + size, at + 1, -1 do
		n = n * 256 + bytes:byte(i)
	end
	return n
end

---@param bytes string
---@param at integer counted from 0
---@return integer
local function i32(bytes, at)
	local n = unsigned(bytes, at, 4)
	return n < 0x80000000 and n or n - 0x100000000
end

---@param bytes string
---@param at integer where the bits start
---@param n integer
---@return boolean
local function bit_is_set(bytes, at, n)
	return math.floor(bytes:byte(at + math.floor(n / 8) + 1) / 2 ^ (n % 8)) % 2 == 1
end

---@param walk ws.Walk
---@param at integer
---@param limit integer
---@return integer value, integer after
local function varint(walk, at, limit)
	local n, scale, after = 0, 1, at
	repeat
		need(walk, after, 1)
		local byte = walk.bytes:byte(after + 1)
		n, scale, after = n + byte % 128 * scale, scale * 128, after + 1
		if n > limit or after - at > 5 then
			stop(notes.malformed, "The varint at byte %d is over its limit of %d, or of 5 bytes", at, limit)
		end
	until byte < 128
	return n, after
end

---Where the bytes or elements of a text, array or map start, and how many there are.
---@param walk ws.Walk
---@param type ws.Type
---@param at integer
---@return integer count, integer start
local function counted(walk, type, at)
	if type.fixed then
		return type.kind == "array" and type.limit or type.size, at
	end
	return varint(walk, at, type.limit)
end

---@param walk ws.Walk
local function spend(walk)
	walk.budget.values = walk.budget.values - 1
	if walk.budget.values < 0 then
		stop(notes.undecoded, "The rest is not shown: one captured packet shows %d values at most", MAX_VALUES)
	end
end

---By kind. Each adds the value at `at` to the tree, and returns where it ends and its item.
---@type table<string, fun(walk: ws.Walk, slot: ws.Slot, at: integer, tree: ws.Item, depth: integer): integer, ws.Item>
local show = {}

---@param walk ws.Walk
---@param slot ws.Slot
---@param at integer
---@param tree ws.Item
---@param depth integer
---@return integer after, ws.Item item
local function show_value(walk, slot, at, tree, depth)
	spend(walk)
	if depth > MAX_DEPTH then
		stop(notes.malformed, "Values nest more than %d deep", MAX_DEPTH)
	end
	return show[slot.type.kind](walk, slot, at, tree, depth + 1)
end

function show.bool(walk, slot, at, tree)
	local range, mask = take(walk, at, 1), slot.type.mask
	local byte = range:uint()
	return at + 1, tree:add(slot.field, range, mask == 0xff and byte ~= 0 or math.floor(byte / mask) % 2 == 1)
end

function show.int(walk, slot, at, tree)
	return at + slot.type.size, tree:add_le(slot.field, take(walk, at, slot.type.size))
end

show.float = show.int

function show.uuid(walk, slot, at, tree)
	return at + slot.type.size, tree:add(slot.field, take(walk, at, slot.type.size))
end

function show.bytes(walk, slot, at, tree)
	local size, start = counted(walk, slot.type, at)
	local range = take(walk, start, size)
	if slot.secret then
		return start + size, tree:add(slot.field, range, size > 0 and "***" or "")
	elseif slot.type.kind == "bytes" then
		return start + size, tree:add(slot.field, range)
	elseif size == 0 then
		return start, tree:add(slot.field, range, "")
	end
	local item = tree:add_packet_field(slot.field, range, ENC_UTF_8)
	if not slot.type.fixed and walk.bytes:sub(start + 1, start + size):find("\0", 1, true) then
		item:append_text(" [cut at a NUL; see the bytes]")
	end
	return start + size, item
end

show.text = show.bytes

function show.enum(walk, slot, at, tree)
	local type = slot.type
	local range = take(walk, at, type.size)
	local number = type.size == 4 and range:le_int() or range:le_uint()
	if not type.names[number] then
		stop(notes.malformed, "%s has no value %d, at byte %d", type.name, number, at)
	end
	return at + type.size, tree:add(slot.field, range, type.names[number]):append_text((" (%d)"):format(number))
end

---@param walk ws.Walk
---@param type ws.Type a struct
---@param at integer
---@param tree ws.Item
---@param depth integer
---@return integer after
local function show_fields(walk, type, at, tree, depth)
	need(walk, at, type.size)
	local after = at + type.size
	for _, field in ipairs(type.fields) do
		local name, null_bit, offset = field[1], field[3], field[4]
		if null_bit >= 0 and not bit_is_set(walk.bytes, at, null_bit) then
			spend(walk)
			tree:add(walk.range:range(at + math.floor(null_bit / 8), 1), name .. ": absent")
		elseif field.slot.type.fixed then
			show_value(walk, field.slot, at + offset, tree, depth)
		else
			local skip = offset < 0 and 0 or i32(walk.bytes, at + offset)
			if skip < 0 then
				stop(notes.malformed, "%s.%s is present, but its offset is %d", type.name, name, skip)
			end
			after = math.max(after, (show_value(walk, field.slot, at + type.size + skip, tree, depth)))
		end
	end
	return after
end

function show.struct(walk, slot, at, tree, depth)
	local item = tree:add(slot.field, take(walk, at, slot.type.size))
	if depth > 1 then
		item:append_text(": " .. slot.type.name)
	end
	local after = show_fields(walk, slot.type, at, item, depth)
	return after, item:set_len(after - at)
end

function show.union(walk, slot, at, tree, depth)
	local number, start = varint(walk, at, 0x7fffffff)
	local member = walk.types[slot.type.members[number]]
	if not member then
		stop(notes.malformed, "%s has no member %d, at byte %d", slot.type.name, number, at)
	end
	local item = tree:add(slot.field, take(walk, at, start - at), member.name)
	local after = show_fields(walk, member, start, item, depth)
	return after, item:set_len(after - at)
end

function show.array(walk, slot, at, tree, depth)
	local count, bitmap = counted(walk, slot.type, at)
	local after = bitmap + (slot.type.sparse and math.ceil(count / 8) or 0)
	local item = tree:add(slot.field, take(walk, at, after - at), count)
	item:append_text(count == 1 and " element" or " elements")
	for i = 0, count - 1 do
		local label = ("[%d] "):format(i)
		local element
		if slot.key then
			element = item:add(take(walk, after, 0), label)
			local start = after
			after = show_value(walk, slot.key, after, element, depth + 1)
			after = show_value(walk, slot.element, after, element, depth + 1)
			element:set_len(after - start)
		elseif slot.type.sparse and not bit_is_set(walk.bytes, bitmap, i) then
			spend(walk)
			item:add(walk.range:range(bitmap + math.floor(i / 8), 1), label .. "absent")
		else
			after, element = show_value(walk, slot.element, after, item, depth)
			element:prepend_text(label)
		end
	end
	return after, item:set_len(after - at)
end

show.map = show.array

---Wireshark expands whatever it is given, so it gets one zstd frame, of a stated size within the limit (RFC 8878).
---@param walk ws.Walk
---@param limit integer
---@return ws.Range
local function zstd_frame(walk, limit)
	need(walk, 0, 5)
	local bytes, flags = walk.bytes, walk.bytes:byte(5)
	local single = bit_is_set(bytes, 4, 5)
	local width = ({ single and 1 or 0, 2, 4, 8 })[math.floor(flags / 64) + 1]
	local at = (single and 5 or 6) + ({ 0, 1, 2, 4 })[flags % 4 + 1]
	if bytes:sub(1, 4) ~= "\x28\xb5\x2f\xfd" or width == 0 then
		stop(notes.malformed, "The payload is not a zstd frame that states its size")
	end
	need(walk, at, width)
	local size = unsigned(bytes, at, math.min(width, 4)) + (width == 2 and 256 or 0)
	if size > limit or width == 8 and unsigned(bytes, at + 4, 4) > 0 then
		stop(notes.malformed, "The payload expands to more than %d bytes", limit)
	end
	at = at + width
	repeat
		need(walk, at, 3)
		local block = unsigned(bytes, at, 3)
		local repeats_one_byte = math.floor(block / 2) % 4 == 1
		at = at + 3 + (repeats_one_byte and 1 or math.floor(block / 8))
	until block % 2 == 1
	return take(walk, 0, at + (bit_is_set(bytes, 4, 2) and 4 or 0))
end

---@param range ws.Range
---@return string
local function bytes_of(range)
	return range:len() > 0 and range:bytes():raw() or ""
end

---@param walk ws.Walk
---@param packet ws.Packet
local function expand(walk, packet)
	local frame = zstd_frame(walk, math.min(packet.max_bytes, MAX_EXPANDED_BYTES))
	-- Asking a TvbRange for a method that it lacks is an error.
	local known, uncompress = pcall(function() return frame.uncompress_zstd end)
	if not known or not uncompress then
		stop(notes.undecoded, "Compressed with zstd, which this Wireshark's Lua cannot expand; "
			.. "use Wireshark 4.4 or later, or `hygate read -V`")
	end
	local done, range = pcall(uncompress, frame, "Expanded " .. packet.slot.type.name)
	if not done or not range then
		stop(notes.malformed, "The zstd data is damaged")
	end
	walk.range, walk.bytes = range, bytes_of(range)
end

---@param walk ws.Walk
---@param packet ws.Packet
---@param tree ws.Item
local function show_payload(walk, packet, tree)
	if packet.opaque then
		stop(notes.undecoded, "This packet is opaque in this build's schema")
	end
	if packet.compressed and #walk.bytes > 0 then
		expand(walk, packet)
	end
	if #walk.bytes > packet.max_bytes then
		stop(notes.malformed, "The payload is over this packet's limit of %d bytes", packet.max_bytes)
	end
	local after = show_value(walk, packet.slot, 0, tree, 0)
	if after < #walk.bytes then
		stop(notes.undecoded, "Bytes after the last field: %d", #walk.bytes - after)
	end
end

local frames = { proto = proto, notes = notes, i32 = i32, bytes_of = bytes_of, HEADER_BYTES = HEADER_BYTES }

---@return ws.Budget
function frames.budget()
	return { values = MAX_VALUES }
end

---Adds one frame to the tree. It keeps no state, and a bad payload gives an expert note.
---@param build ws.Build
---@param range ws.Range the header and the body
---@param tree ws.Item
---@param budget ws.Budget shared by the frames of a captured packet
---@return string name
function frames.dissect(build, range, tree, budget)
	local id = range:range(4, 4):le_int()
	local packet = build.packets[id]
	local name = packet and packet.slot.type.name or ("Unknown packet %d"):format(id)
	local item = tree:add(proto, range):append_text(", " .. name)
	item:add_le(header.length, range:range(0, 4))
	item:add_le(header.id, range:range(4, 4))
	item:add(header.build, range:range(0, 0), build.number):set_generated()
	if not packet then
		item:add_proto_expert_info(notes.malformed, ("Build %d has no packet %d"):format(build.number, id))
		return name
	end
	item:add(header.name, range:range(4, 4), name)

	local body = part(range, HEADER_BYTES, range:len() - HEADER_BYTES)
	local walk = { range = body, bytes = bytes_of(body), types = build.types, budget = budget }
	---@type boolean, any
	local done, fault = pcall(show_payload, walk, packet, item)
	if not done and type(fault) ~= "table" then
		error(fault, 0)
	elseif not done then
		item:add_proto_expert_info(fault.note, fault.text)
	end
	return name
end

return frames
