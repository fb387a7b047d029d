std = "lua54"
globals = { "hygate" }
max_line_length = 120

-- Wireshark has Lua 5.2 or 5.4, by its version.
files["captures/dissector"] = {
	std = "lua52",
	read_globals = {
		"ByteArray", "Dissector", "DissectorTable", "ENC_UTF_8", "Field", "Pref", "Proto", "ProtoExpert", "ProtoField",
		"expert", "register_postdissector", "wtap_encaps",
	},
}
