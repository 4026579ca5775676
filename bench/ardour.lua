-- Makes a project of two mono tracks, panned hard left and right into a bus with Unbraid on it.
local folder, rate, source = arg[1], tonumber(arg[2]), tonumber(arg[3])
AudioEngine:set_backend("None (Dummy)", "", "")
ARDOUR.config():set_output_auto_connect(ARDOUR.AutoConnectOption.ManualConnect)
local session = create_session(folder, "project", rate)
local order, none = ARDOUR.PresentationInfo.max_order, ARDOUR.TrackMode.Normal
local bus = session:new_audio_route(2, 2, nil, 1, "Bus", ARDOUR.PresentationInfo.Flag.AudioBus, order):front()
-- As the window's dialogue does. Otherwise the bus grows an output for every stem.
bus:set_strict_io(true)

local function send(from, to)
  for side = 0, 1 do
    from:output():audio(side):connect(to:input():audio(side):name())
  end
end

send(bus, session:master_out())
for mic = 1, 2 do
  local track = session:new_audio_track(1, 2, nil, 1, "Mic " .. mic, order, none, false):front()
  track:pan_azimuth_control():set_value(mic - 1, PBD.GroupControlDisposition.NoGroup)
  send(track, bus)
end

local insert = ARDOUR.LuaAPI.new_plugin(session, "Unbraid", ARDOUR.PluginType.VST3, "")
assert(not insert:isnil(), "Ardour did not find Unbraid.vst3")
assert(bus:add_processor_by_index(insert, 0, nil, true) == 0)
local plugin = insert:to_insert():plugin(0)
for index = 0, plugin:parameter_count() - 1 do
  if plugin:parameter_label(index) == "Source" then
    -- The numbered sources follow Auto, All and De-bleed.
    assert(ARDOUR.LuaAPI.set_processor_param(insert, index, source + 2))
  end
end
ARDOUR.LuaAPI.usleep(200000)
session:save_state("")
close_session()
