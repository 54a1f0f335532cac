-- A wrk script. Each request has its own id and text, and a reply is correct only if it answers a request that is
-- still open, with that request's text and no error. The last line printed is the result, as JSON.
-- usage: wrk -t1 -c32 -d5s -s tests/bench/calls.lua URL -- [KEY=VALUE...]
--   token=TOKEN   sent as a bearer token
--   session=ID    a legacy session; without one, requests are of 2026-07-28
--   tool=NAME     the tool to call, by default echo
--   bytes=N       asks for that much prose before the text, and expects it
--   list=N        lists the tools instead, and expects at least N bytes
--   rest=SERVER   calls through mcp-hub's REST API, which has no ids

local META = '"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",'
  .. '"io.modelcontextprotocol/clientCapabilities":{}}'
local EDGE = 600

local options = { tool = "echo" }
local open = {}
local last_id, head, before_id, after_id, after_text, least_bytes

-- Global, so that done() can read them from each thread.
correct, wrong, first_wrong = 0, 0, ""

local threads = {}
function setup(thread)
  table.insert(threads, thread)
  thread:set("thread_number", #threads)
end

local function text_of(id)
  return "Which of the open issues mention the release? This is question " .. id .. "."
end

function init(args)
  for _, arg in ipairs(args) do
    local key, value = arg:match("^(%w+)=(.*)$")
    options[key] = value
  end
  least_bytes = tonumber(options.bytes or options.list or 0)
  -- A session outlives a run, whose last requests may still be open when the next run starts.
  last_id = ((os.time() % 1000) * 10 + thread_number) * 1e7

  local method = options.list and "tools/list" or "tools/call"
  local headers = {
    "POST " .. wrk.path .. " HTTP/1.1",
    "Host: " .. wrk.host .. ":" .. wrk.port,
    "Content-Type: application/json",
    "Accept: application/json, text/event-stream",
    "MCP-Protocol-Version: " .. (options.session and "2025-11-25" or "2026-07-28"),
  }
  if options.token then table.insert(headers, "Authorization: Bearer " .. options.token) end
  if options.session then
    table.insert(headers, "Mcp-Session-Id: " .. options.session)
  else
    table.insert(headers, "Mcp-Method: " .. method)
    if not options.list then table.insert(headers, "Mcp-Name: " .. options.tool) end
  end
  head = table.concat(headers, "\r\n") .. "\r\nContent-Length: "

  local arguments = '"arguments":{' .. (options.bytes and '"bytes":' .. options.bytes .. "," or "") .. '"text":"'
  before_id = '{"jsonrpc":"2.0","id":'
  after_id = ',"method":"' .. method .. '","params":{'
  if options.list then
    after_id = after_id .. (options.session and "" or META) .. "}}"
  elseif options.rest then
    before_id = '{"server_name":"' .. options.rest .. '","tool":"' .. options.tool .. '","id":'
    after_id, after_text = "," .. arguments, '"}}'
  else
    after_id = after_id .. '"name":"' .. options.tool .. '",' .. arguments
    after_text = '"}' .. (options.session and "" or "," .. META) .. "}}"
  end
end

function request()
  last_id = last_id + 1
  local id = string.format("%.0f", last_id)
  open[id] = true
  local body = before_id .. id .. after_id .. (options.list and "" or text_of(id) .. after_text)
  return head .. #body .. "\r\n\r\n" .. body
end

local function has(text, part)
  return text:find(part, 1, true) ~= nil
end

local function is_correct(status, body)
  -- All that tells replies apart is near their ends, and searching megabytes would slow the load.
  local edges = #body > 2 * EDGE and body:sub(1, EDGE) .. body:sub(-EDGE) or body
  local id = edges:match(options.rest and "question (%d+)" or '"id":(%d+)')
  if not id or not open[id] then return false end
  open[id] = nil
  if status ~= 200 or #body < least_bytes or has(edges, '"isError":true') or has(edges, '"error":') then
    return false
  end
  return has(edges, options.list and '"tools":[' or text_of(id) .. '"')
end

function response(status, _, body)
  if is_correct(status, body or "") then
    correct = correct + 1
  else
    wrong = wrong + 1
    if wrong == 1 then first_wrong = status .. " " .. (body or ""):sub(1, EDGE) end
  end
end

function done(summary, latency)
  local good, bad = 0, 0
  for _, thread in ipairs(threads) do
    good, bad = good + thread:get("correct"), bad + thread:get("wrong")
    if thread:get("wrong") > 0 then io.stderr:write("a wrong reply: ", thread:get("first_wrong"), "\n") end
  end
  local errors = summary.errors
  print(string.format(
    '{"correct":%d,"wrong":%d,"broken":%d,"seconds":%.4f,"medianMs":%.3f,"p99Ms":%.3f,"worstMs":%.3f}',
    good, bad, errors.connect + errors.read + errors.write + errors.timeout, summary.duration / 1e6,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3, latency.max / 1e3))
end
