-- Shows hygate's recordings, whose format docs/contribute/formats.md gives. The first pass goes in order and keeps
-- what each captured packet needs of the earlier ones: its connection's build and player, and the parts of a large
-- record.

---@class ws.Party
---@field build? ws.Build
---@field player? string

---@class ws.Kept
---@field party ws.Party
---@field whole? string the body of a record that came in parts, with its last part

---@type ws.Build[], table
local builds, frames = ...

local VERSION, HEAD_BYTES, PACKET_HEAD_BYTES = 1, 16, 12
local MAX_RECORD_BYTES = 80 * 1024 * 1024
local OPEN, CLOSE, PACKET, GAP = 1, 2, 3, 4
local GOES_ON, FOLLOWS = 1, 2
local KINDS = { "open", "close", "packet", "gap", "schema", "statistics", "history" }
local DIRECTIONS = { [0] = "in", "out" }
local VERDICTS = { [0] = "pass", "edit", "drop", "kick" }

local proto = Proto("hygate", "hygate recording")
local fields = {
	kind = ProtoField.string("hygate.kind", "Kind"),
	conn = ProtoField.uint64("hygate.conn", "Connection"),
	player = ProtoField.string("hygate.player", "Player"),
	dir = ProtoField.string("hygate.dir", "Direction"),
	verdict = ProtoField.string("hygate.verdict", "Verdict"),
	injected = ProtoField.bool("hygate.injected", "Injected", 8, nil, 1),
	snapshot = ProtoField.bool("hygate.snapshot", "Snapshot", 8, nil, 2),
	stream = ProtoField.uint32("hygate.stream", "Stream"),
	rule = ProtoField.string("hygate.rule", "Rule"),
	out = ProtoField.none("hygate.out", "As it left"),
}
proto.fields = fields

local by_crc = {}
for _, build in ipairs(builds) do
	by_crc[build.crc] = build
end

---@type table<string, ws.Party>, table<integer, ws.Kept>
local parties, kept_of = {}, {}
---@type string[]?, integer
local parts, parts_bytes = nil, 0

function proto.init()
	parties, kept_of, parts = {}, {}, nil
end

---@param part integer
---@param bytes string
---@return string? whole
local function gather(part, bytes)
	if part < FOLLOWS then
		parts, parts_bytes = {}, 0
	end
	parts_bytes = parts_bytes + #bytes
	if not parts or parts_bytes > MAX_RECORD_BYTES then
		parts = nil
		return nil
	end
	parts[#parts + 1] = bytes
	if part % 2 == GOES_ON then
		return nil
	end
	local whole = table.concat(parts)
	parts = nil
	return whole
end

---@param range ws.Range a record, or a part of one
---@return ws.Kept
local function keep(range)
	local kind, part, conn = range:range(5, 1):uint(), range:range(6, 1):uint(), frames.bytes_of(range:range(8, 8))
	if kind == OPEN then
		local json = frames.bytes_of(range):sub(HEAD_BYTES + 1):gsub("\\.", "?")
		parties[conn] = {
			build = by_crc[tonumber(json:match('"crc": ?(-?%d+)') or "")],
			player = json:match('"player": ?"(.-)"'),
		}
	end
	local kept = { party = parties[conn] or {} }
	if part ~= 0 then
		kept.whole = gather(part, frames.bytes_of(range):sub(HEAD_BYTES + 1))
	elseif kind == CLOSE then
		parties[conn] = nil
	end
	return kept
end

---@param body ws.Range
---@param build? ws.Build
---@param item ws.Item the record's
---@param tree ws.Item
---@return string summary
local function show_packet(body, build, item, tree)
	local rule_bytes = body:len() >= PACKET_HEAD_BYTES and body:range(3, 1):uint()
	local frame_bytes = rule_bytes and body:range(8, 4):le_uint()
	local out_bytes = rule_bytes and body:len() - PACKET_HEAD_BYTES - rule_bytes - frame_bytes
	if not rule_bytes or frame_bytes < frames.HEADER_BYTES or out_bytes < 0 then
		item:add_proto_expert_info(frames.notes.malformed, "The record is shorter than its packet")
		return "packet"
	end
	local dir, verdict = DIRECTIONS[body:range(0, 1):uint()] or "?", VERDICTS[body:range(1, 1):uint()] or "?"
	item:add(fields.dir, body:range(0, 1), dir)
	item:add(fields.verdict, body:range(1, 1), verdict)
	item:add(fields.injected, body:range(2, 1))
	item:add(fields.snapshot, body:range(2, 1))
	item:add_le(fields.stream, body:range(4, 4))
	if rule_bytes > 0 then
		item:add_packet_field(fields.rule, body:range(PACKET_HEAD_BYTES, rule_bytes), ENC_UTF_8)
	end
	if not build then
		item:add_proto_expert_info(frames.notes.undecoded,
			"No schema for this connection's build; write the dissector again with --schema-dir")
		return dir
	end
	local budget = frames.budget()
	local name = frames.dissect(build, body:range(PACKET_HEAD_BYTES + rule_bytes, frame_bytes), tree, budget)
	if out_bytes >= frames.HEADER_BYTES then
		local out = body:range(body:len() - out_bytes, out_bytes)
		frames.dissect(build, out, tree:add(fields.out, out), budget)
	end
	return ("%s %s%s"):format(dir, name, verdict == "pass" and "" or " [" .. verdict .. "]")
end

---@param range ws.Range
---@param kept ws.Kept
---@param pinfo any
---@param item ws.Item the record's
---@param tree ws.Item
---@return string summary
local function show(range, kept, pinfo, item, tree)
	local kind, part = range:range(5, 1):uint(), range:range(6, 1):uint()
	local name = KINDS[kind] or ("kind %d"):format(kind)
	item:add(fields.kind, range:range(5, 1), name)
	item:add_le(fields.conn, range:range(8, 8))
	if kept.party.player then
		item:add(fields.player, range:range(0, 0), kept.party.player):set_generated()
	end
	if part ~= 0 and not kept.whole then
		return "a part of a large record"
	elseif part == 0 and range:len() == HEAD_BYTES or kept.whole == "" then
		return name
	end
	local body = kept.whole and ByteArray.new(kept.whole, true):tvb("Reassembled record"):range()
		or range:range(HEAD_BYTES)
	if kind == PACKET then
		return show_packet(body, kept.party.build, item, tree)
	elseif kind == OPEN or kind == GAP or name == "statistics" or name == "history" then
		Dissector.get("json"):call(body:tvb(), pinfo, item)
	end
	if kind == GAP then
		item:add_proto_expert_info(frames.notes.gap, "The gateway lost records here")
	end
	return name
end

-- Other programs use this link type too.
local encapsulations = DissectorTable.get("wtap_encap")
local other = encapsulations:get_dissector(wtap_encaps.USER0)

---@param tvb any
---@param pinfo any
---@param tree ws.Item
---@return integer
function proto.dissector(tvb, pinfo, tree)
	if tvb:len() < HEAD_BYTES or tvb:raw(0, 4) ~= "HYGR" then
		return other:call(tvb, pinfo, tree)
	end
	local range, summary = tvb:range(), "a record of a later version"
	local item = tree:add(proto, range)
	if range:range(4, 1):uint() > VERSION then
		item:add_proto_expert_info(frames.notes.undecoded, "A later hygate wrote this; use the dissector that it writes")
	else
		kept_of[pinfo.number] = pinfo.visited and kept_of[pinfo.number] or keep(range)
		local kept = kept_of[pinfo.number]
		summary = ("#%s %s%s"):format(tostring(range:range(8, 8):le_uint64()),
			kept.party.player and kept.party.player .. " " or "", show(range, kept, pinfo, item, tree))
	end
	pinfo.cols.protocol:set("Hytale")
	pinfo.cols.info:set(summary)
	return tvb:len()
end

encapsulations:add(wtap_encaps.USER0, proto)
