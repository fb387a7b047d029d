-- Finds the game's connections, and cuts their streams into frames.
--
-- It is a post-dissector that reassembles by itself: Wireshark's QUIC does not join frames that span packets for a
-- Lua dissector, and its TCP by default gives up on segments that are out of order. A captured packet is fed to its
-- stream once, and what came of it is kept, so that it can be shown again in any order.

---@class ws.Connection
---@field streams table<string, ws.Stream>
---@field build? ws.Build
---@field connected? boolean its Connect was seen
---@field server? string QUIC: the address and port that its first packet went to

---@class ws.Stream
---@field connection ws.Connection
---@field next integer the offset of the first byte that has not come
---@field parts string[] the bytes before it that are in no whole frame yet
---@field have integer their size
---@field want integer the size at which they are worth another look
---@field early {offset: integer, bytes: string}[] what came after a gap, by rising offset
---@field aligned? boolean a frame was found
---@field lost? boolean where the next frame starts is unknown
---@field origin? integer TCP: the sequence number of offset 0

---A TCP segment's payload, or the data of a QUIC STREAM frame.
---@class ws.Piece
---@field stream ws.Stream
---@field offset integer
---@field range ws.Range

---A note, or a frame: at a place in its piece, or else with bytes of its own.
---@class ws.Result
---@field note? any
---@field text? string
---@field build? ws.Build
---@field at? integer
---@field size? integer
---@field bytes? string

---@type ws.Build[], table
local builds, frames = ...
local proto, notes, i32, HEADER_BYTES = frames.proto, frames.notes, frames.i32, frames.HEADER_BYTES

local MAX_EARLY_PIECES = 4096
local MAX_FRAME_BYTES = 64 * 1024 * 1024
local MAX_NAMES_IN_INFO = 32
-- Every build keeps these where they are, so that any server can read them.
local CRC_AT, BUILD_AT, CONNECT_BYTES = HEADER_BYTES + 1, HEADER_BYTES + 5, HEADER_BYTES + 9
local MAX_LIKELY_BUILD = 9999

local choices, default, by_crc = { { 1, "none", 0 } }, 0, {}
for i, build in ipairs(builds) do
	by_crc[build.crc], default = build, build.preferred and i or default
	if i == 1 or builds[i - 1].number ~= build.number then
		choices[#choices + 1] = { #choices + 1, tostring(build.number), i }
	end
end
proto.prefs.build = Pref.enum("Build", default, "For connections whose Connect was missed, or has an unknown CRC",
	choices, false)

local read = {}
for _, name in ipairs({
	"frame.number", "icmp.type", "icmpv6.type", "tcp.stream", "tcp.seq_raw", "tcp.flags.syn", "tcp.payload",
	"quic.connection.number", "quic.stream.stream_id", "quic.stream.off", "quic.stream.offset", "quic.stream.len",
	"quic.stream.length", "quic.stream_data",
}) do
	read[name] = Field.new(name)
end

---@type table<string, ws.Connection>
local connections = {}
---By the number of the captured packet, then by piece.
---@type table<integer, ws.Result[][]>
local results_of = {}
---The number of the last captured packet that was fed.
local fed = 0

function proto.init()
	connections, results_of, fed = {}, {}, 0
end

---@param build? ws.Build
---@param bytes string
---@return boolean
local function starts_with_frame(build, bytes)
	local packet = build and #bytes >= HEADER_BYTES and build.packets[i32(bytes, 4)]
	if not packet then
		return false
	end
	local length = i32(bytes, 0)
	return length >= (packet.compressed and 0 or packet.slot.type.size) and length <= packet.max_bytes
end

---@param bytes string
---@return boolean
local function starts_with_connect(bytes)
	if #bytes < CONNECT_BYTES then
		return false
	end
	local known, number = by_crc[i32(bytes, CRC_AT)], i32(bytes, BUILD_AT)
	if known then
		return i32(bytes, 4) == known.connect
	end
	for _, build in ipairs(builds) do
		if i32(bytes, 4) == build.connect and starts_with_frame(build, bytes) then
			return number > 0 and number <= MAX_LIKELY_BUILD
		end
	end
	return false
end

---@param connection ws.Connection
---@param bytes string the start of a stream
---@param results ws.Result[]
local function choose_build(connection, bytes, results)
	local preferred = builds[proto.prefs.build]
	if starts_with_connect(bytes) then
		local crc = i32(bytes, CRC_AT)
		connection.connected, connection.build = true, by_crc[crc] or preferred
		if not by_crc[crc] then
			results[#results + 1] = { note = notes.undecoded, text = ("No schema for build %d (CRC %d); write the "
				.. "dissector again with --schema-dir, or set hytale.build"):format(i32(bytes, BUILD_AT), crc) }
		end
	elseif starts_with_frame(preferred, bytes) then
		connection.build = preferred
	end
end

---@param stream ws.Stream
---@param offset integer
local function restart(stream, offset)
	stream.next, stream.parts, stream.have, stream.early, stream.lost = offset, {}, 0, {}, false
	stream.want = stream.connection.build and HEADER_BYTES or CONNECT_BYTES
end

---@param stream ws.Stream
local function lose(stream)
	restart(stream, stream.next)
	stream.lost = true
end

---Takes the whole frames off the stream.
---@param piece ws.Piece
---@param own string the piece's bytes
---@param results ws.Result[]
local function cut(piece, own, results)
	local stream, connection = piece.stream, piece.stream.connection
	local bytes, at = table.concat(stream.parts), 0
	if not connection.build then
		choose_build(connection, bytes, results)
	end
	if not connection.build then
		lose(stream)
		return
	end
	stream.want = HEADER_BYTES
	while #bytes - at >= HEADER_BYTES do
		local length = i32(bytes, at)
		local size = HEADER_BYTES + length
		if length < 0 or length > MAX_FRAME_BYTES then
			results[#results + 1] = { note = notes.malformed, text = ("A frame's length is %d"):format(length) }
			lose(stream)
			return
		elseif #bytes - at < size then
			stream.want = size
			break
		end
		local frame, place = bytes:sub(at + 1, at + size), stream.next - #bytes + at - piece.offset
		local in_piece = place >= 0 and own:sub(place + 1, place + size) == frame
		results[#results + 1] = in_piece and { build = connection.build, at = place, size = size }
			or { build = connection.build, bytes = frame }
		at, stream.aligned = at + size, true
	end
	stream.parts, stream.have = { bytes:sub(at + 1) }, #bytes - at
end

---Puts the bytes in their place, and moves what is now in order to the stream's parts.
---@param stream ws.Stream
---@param offset integer
---@param bytes string
local function reassemble(stream, offset, bytes)
	local early, place = stream.early, #stream.early + 1
	while place > 1 and early[place - 1].offset > offset do
		place = place - 1
	end
	table.insert(early, place, { offset = offset, bytes = bytes })
	while early[1] and early[1].offset <= stream.next do
		local first = table.remove(early, 1)
		local fresh = first.bytes:sub(stream.next - first.offset + 1)
		stream.parts[#stream.parts + 1] = fresh ~= "" and fresh or nil
		stream.next, stream.have = stream.next + #fresh, stream.have + #fresh
	end
end

---@param piece ws.Piece
---@return ws.Result[]
local function feed(piece)
	local stream, connection, results = piece.stream, piece.stream.connection, {}
	local bytes = frames.bytes_of(piece.range)
	local start_was_missed = not connection.connected and not stream.aligned and stream.have == 0
	if (stream.lost or start_was_missed) and piece.offset >= stream.next
		and starts_with_frame(connection.build or builds[proto.prefs.build], bytes) then
		restart(stream, piece.offset)
	end
	if stream.lost then
		return results
	end
	reassemble(stream, piece.offset, bytes)
	if connection.build and piece.offset > stream.next then
		results[1] = { note = notes.gap, text = ("Held until byte %d of the stream comes"):format(stream.next) }
	end
	if #stream.early > MAX_EARLY_PIECES then
		lose(stream)
	elseif stream.have >= stream.want then
		cut(piece, bytes, results)
	end
	return results
end

---@param key string
---@return ws.Connection
local function connection_for(key)
	connections[key] = connections[key] or { streams = {} }
	return connections[key]
end

---@param connection ws.Connection
---@param key string
---@return ws.Stream
local function stream_for(connection, key)
	if not connection.streams[key] then
		local stream = { connection = connection }
		restart(stream, 0)
		connection.streams[key] = stream
	end
	return connection.streams[key]
end

---In a tunnel, the innermost.
---@param name string
---@return any FieldInfo
local function last(name)
	local all = { read[name]() }
	return all[#all]
end

---@param source string
---@return ws.Piece[]
local function tcp_pieces(source)
	local number, sequence, syn = last("tcp.stream"), last("tcp.seq_raw"), last("tcp.flags.syn")
	if not number or not sequence or not syn then
		return {}
	end
	local payload, first = last("tcp.payload"), sequence.value + (syn.value and 1 or 0)
	if not payload and not syn.value then
		return {}
	end
	local stream = stream_for(connection_for("tcp " .. number.value), source)
	stream.origin = stream.origin or first
	-- Sequence numbers wrap, so this takes the offset that is nearest to the stream's.
	local ahead = (first - stream.origin - stream.next + 0x80000000) % 0x100000000 - 0x80000000
	return { payload and { stream = stream, offset = stream.next + ahead, range = payload.range } }
end

---@param source string
---@param destination string
---@return ws.Piece[]
local function quic_pieces(source, destination)
	local connection = connection_for("quic " .. last("quic.connection.number").value)
	connection.server = connection.server or destination
	local side = source == connection.server and "server " or "client "
	local has_offset, offsets = { read["quic.stream.off"]() }, { read["quic.stream.offset"]() }
	local has_length, lengths = { read["quic.stream.len"]() }, { read["quic.stream.length"]() }
	local data, pieces = { read["quic.stream_data"]() }, {}
	for i, id in ipairs({ read["quic.stream.stream_id"]() }) do
		-- A STREAM frame may lack any of these, so the lists do not run in step.
		local offset = has_offset[i].value and table.remove(offsets, 1)
		local length = has_length[i].value and table.remove(lengths, 1)
		local before = length or offset or id
		local own = data[1] and data[1].offset == before.offset + before.len and table.remove(data, 1)
		if own and own.len > 0 then
			pieces[#pieces + 1] = {
				stream = stream_for(connection, side .. tostring(id.value)),
				offset = offset and math.floor(offset.value:tonumber()) or 0,
				range = own.range,
			}
		end
	end
	return pieces
end

---@param pinfo any
---@return ws.Piece[]
local function pieces_of(pinfo)
	if last("icmp.type") or last("icmpv6.type") then -- an error quotes a packet that went the other way
		return {}
	end
	local source = tostring(pinfo.src) .. " " .. pinfo.src_port
	if last("quic.connection.number") then
		return quic_pieces(source, tostring(pinfo.dst) .. " " .. pinfo.dst_port)
	end
	return tcp_pieces(source)
end

---@param pinfo any
---@param names string[]
local function set_columns(pinfo, names)
	local text = table.concat(names, ", ", 1, math.min(#names, MAX_NAMES_IN_INFO))
	if #names > MAX_NAMES_IN_INFO then
		text = ("%s and %d more"):format(text, #names - MAX_NAMES_IN_INFO)
	end
	pinfo.cols.protocol:set("Hytale")
	pinfo.cols.info:clear_fence()
	pinfo.cols.info:set(text)
end

---@param _ any
---@param pinfo any
---@param tree ws.Item
function proto.dissector(_, pinfo, tree)
	-- A first pass may build no tree, and so give no fields. Then the feeding waits for a pass that goes in order.
	if not last("frame.number") or pinfo.visited and pinfo.number > fed + 1 then
		return
	end
	fed = math.max(fed, pinfo.number)

	local pieces, names, budget = pieces_of(pinfo), {}, frames.budget()
	if #pieces == 0 then
		return
	end
	-- A read filter gives the number of a packet that it dropped to the next.
	local kept = pinfo.visited and results_of[pinfo.number] or {}
	results_of[pinfo.number] = kept
	for i, piece in ipairs(pieces) do
		kept[i] = kept[i] or feed(piece)
		for _, result in ipairs(kept[i]) do
			if result.note then
				tree:add(proto, piece.range):add_proto_expert_info(result.note, result.text)
			else
				local range = result.bytes and ByteArray.new(result.bytes, true):tvb("Reassembled Hytale frame"):range()
					or piece.range:range(result.at, result.size)
				names[#names + 1] = frames.dissect(result.build, range, tree, budget)
			end
		end
	end
	if #names > 0 then
		set_columns(pinfo, names)
	end
end

register_postdissector(proto)
