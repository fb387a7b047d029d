-- Greets players, lowers their shouts, drops a line that they repeat, and answers /online.
--   hygate run --plugin manners.lua ...
-- Under [plugin.manners], `greeting` replaces "Welcome".

local REPEAT_SECONDS = 30
local greeting = hygate.settings.greeting or "Welcome"

---@param text string
---@return boolean
local function is_shouted(text)
    local _, capitals = text:gsub("%u", "")
    return capitals >= 8 and not text:find("%l")
end

hygate.on_join(function(player)
    hygate.shared_add("online", 1)
    player:tell(greeting .. ", " .. player.name .. "!")
end)

hygate.on_leave(function()
    hygate.shared_add("online", -1)
end)

hygate.filter("ChatMessage", function(packet, player)
    ---@type string
    local text = packet.message or ""

    if text == "/online" then
        player:tell("Players online: " .. (hygate.shared.online or 0))
        return "drop"
    elseif text:sub(1, 1) == "/" then
        return "pass"
    elseif text == player.data.line and hygate.now() - player.data.said_at < REPEAT_SECONDS then
        player:tell("You just said that.")
        return "drop"
    end
    player.data.line, player.data.said_at = text, hygate.now()
    if is_shouted(text) then
        packet.message = text:lower()
    end
end)
