std = "lua54"
globals = { "hygate" }
max_line_length = 120
