// An MCP server that costs next to nothing, so that a benchmark measures what stands in front of it.
// usage: echo [--modern] [--tools COUNT] [--seed NUMBER] [--http PORT]
// It trusts its input: keys must be unescaped, and a POST must have a Content-Length.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <string_view>

namespace {

using Text = std::string_view;

size_t to_number(Text digits) {
  size_t number = 0;
  std::from_chars(digits.begin(), digits.end(), number);
  return number;
}

template <typename... Parts>
void append(std::string& out, const Parts&... parts) {
  (out.append(parts), ...);
}

/// The position after the JSON value that starts at `at`.
size_t value_end(Text json, size_t at) {
  for (int depth = 0; at < json.size(); ++at) {
    char next = json[at];
    if (next == '"') {
      for (++at; at < json.size() && json[at] != '"'; ++at) at += json[at] == '\\' ? 1 : 0;
      if (depth == 0) return at + 1;
    } else if (next == '{' || next == '[') {
      ++depth;
    } else if (next == '}' || next == ']') {
      if (depth == 0) return at;
      if (--depth == 0) return at + 1;
    } else if (next == ',' && depth == 0) {
      return at;
    }
  }
  return json.size();
}

/// The JSON text of a member of `object`, or nothing.
Text member(Text object, Text key) {
  for (size_t at = object.find('"'); at < object.size();) {
    size_t key_end = value_end(object, at);
    size_t start = object.find_first_not_of(": \t\r\n", key_end);
    if (start == Text::npos) break;
    size_t end = value_end(object, start);
    if (object.substr(at + 1, key_end - at - 2) == key) return object.substr(start, end - start);
    at = object.find('"', end);
  }
  return {};
}

Text unquoted(Text string) {
  return string.size() < 2 ? Text() : string.substr(1, string.size() - 2);
}

/// Makes up English-like text, the same for the same seed, already escaped for a JSON string.
class Writer {
 public:
  explicit Writer(size_t seed) : state_(seed + 1) {}

  Text pick(const auto& words) { return words[next() % words.size()]; }

  /// At least `bytes` of sentences, with line breaks, figures and quoted words.
  std::string prose(size_t bytes) {
    static constexpr auto words = std::to_array<Text>(
        {"the",     "of",       "and",    "to",      "a",        "in",     "is",      "that",    "for",      "with",
         "project", "release",  "branch", "results", "customer", "report", "changed", "before",  "each",     "when",
         "page",    "returned", "value",  "default", "section",  "after",  "between", "records", "optional", "list",
         "this",    "are",      "by",     "from",    "number",   "status", "updated", "request", "filter",   "name"});
    std::string text;
    while (text.size() < bytes) {
      text += "The";
      for (size_t left = 5 + next() % 12; left > 0; --left) {
        switch (next() % 40) {
          case 0: append(text, " \\\"", pick(words), "\\\""); break;
          case 1: append(text, " ", std::to_string(next() % 5000)); break;
          case 2: append(text, " ", pick(words), ","); break;
          default: append(text, " ", pick(words));
        }
      }
      text += next() % 2 == 0 ? ".\\n" : ". ";
    }
    return text;
  }

  /// A definition of about 1KB, as real ones are.
  std::string tool(size_t index) {
    static constexpr auto verbs = std::to_array<Text>({"get", "list", "search", "create", "update", "delete"});
    static constexpr auto nouns = std::to_array<Text>({"issue", "page", "branch", "record", "folder", "event", "row"});
    std::string out;
    append(out, R"({"name":")", pick(verbs), "_", pick(nouns), "_", std::to_string(index), R"(","description":")");
    append(out, prose(250), R"(","inputSchema":{"type":"object","properties":{"owner":{"type":"string",)");
    append(out, R"("description":")", prose(40), R"("},"labels":{"type":"array","items":{"type":"string"},)");
    append(out, R"("description":")", prose(40), R"("},"state":{"type":"string","enum":["open","closed","all"],)");
    append(out, R"("description":")", prose(40), R"("},"limit":{"type":"integer","minimum":1,"maximum":100,)");
    append(out, R"("description":")", prose(40), R"("}},"required":["owner"],"additionalProperties":false}})");
    return out;
  }

 private:
  size_t next() { return state_ = state_ * 48'271 % 2'147'483'647; }

  size_t state_;
};

class Server {
 public:
  /// Lists `tool_count` tools, but at least the three that can be called.
  Server(bool modern, size_t tool_count, size_t seed) : modern_(modern) {
    Text schema = R"("inputSchema":{"type":"object","properties":{"text":{"type":"string"},)"
                  R"("bytes":{"type":"integer","minimum":0}},"required":["text"]})";
    Text read_only = R"(,"annotations":{"readOnlyHint":true})";
    append(tools_, R"({"name":"echo","description":"Returns its text.",)", schema, read_only, "},");
    append(tools_, R"({"name":"read_prose","description":"Returns that many bytes, then its text.",)", schema);
    append(tools_, read_only, R"(},{"name":"create_note","description":"Plays a write; returns its text.",)");
    append(tools_, schema, R"(,"annotations":{"readOnlyHint":false,"destructiveHint":false}})");
    Writer writer(seed);
    for (size_t index = 3; index < tool_count; ++index) append(tools_, ",", writer.tool(index));
  }

  /// Appends the reply, if the message needs one.
  bool answer(Text message, std::string& out) {
    Text id = member(message, "id");
    Text method = unquoted(member(message, "method"));
    if (id.empty() || method.empty()) return false;
    size_t start = out.size();
    append(out, R"({"jsonrpc":"2.0","id":)", id, R"(,"result":{)", modern_ ? R"("resultType":"complete",)" : "");
    if (append_fields(method, member(message, "params"), out)) {
      out += "}}";
    } else {
      out.resize(start);
      append(out, R"({"jsonrpc":"2.0","id":)", id, R"(,"error":{"code":-32601,"message":"Method not found"}})");
    }
    return true;
  }

 private:
  bool append_fields(Text method, Text params, std::string& out) {
    Text info = R"({"name":"echo","version":"1.0.0"})";
    Text caching = modern_ ? R"(,"ttlMs":3600000,"cacheScope":"public")" : "";
    if (method == "tools/call") {
      Text arguments = member(params, "arguments");
      out += R"("content":[{"type":"text","text":")";
      if (member(params, "name") == R"("read_prose")") out += prose(to_number(member(arguments, "bytes")));
      append(out, unquoted(member(arguments, "text")), R"("}])");
    } else if (method == "tools/list") {
      append(out, R"("tools":[)", tools_, "]", caching);
    } else if (method == "server/discover" && modern_) {
      append(out, R"("supportedVersions":["2026-07-28"],"capabilities":{"tools":{}})", caching);
      append(out, R"(,"_meta":{"io.modelcontextprotocol/serverInfo":)", info, "}");
    } else if (method == "initialize" && !modern_) {
      append(out, R"("protocolVersion":)", member(params, "protocolVersion"));
      append(out, R"(,"capabilities":{"tools":{}},"serverInfo":)", info);
    } else {
      return method == "ping" && !modern_;
    }
    return true;
  }

  const std::string& prose(size_t bytes) {
    auto [entry, added] = prose_.try_emplace(bytes);
    if (added) entry->second = Writer(0).prose(bytes);
    return entry->second;
  }

  bool modern_;
  std::string tools_;
  std::map<size_t, std::string> prose_;
};

bool read_more(int fd, std::string& in) {
  static std::array<char, 65'536> buffer;
  ssize_t count = read(fd, buffer.data(), buffer.size());
  if (count > 0) in.append(buffer.data(), static_cast<size_t>(count));
  return count > 0;
}

/// Blocks until all is written, which is fine with a peer that always reads.
bool write_all(int fd, Text out) {
  while (!out.empty()) {
    ssize_t count = write(fd, out.data(), out.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) out.remove_prefix(static_cast<size_t>(count));
  }
  return true;
}

/// Answers all the lines of one read with one write.
int serve_stdio(Server& server) {
  std::string in;
  std::string out;
  while (read_more(STDIN_FILENO, in)) {
    size_t start = 0;
    for (size_t end = in.find('\n'); end != Text::npos; end = in.find('\n', start)) {
      if (server.answer(Text(in).substr(start, end - start), out)) out += '\n';
      start = end + 1;
    }
    in.erase(0, start);
    if (!write_all(STDOUT_FILENO, out)) return 1;
    out.clear();
  }
  return 0;
}

/// Answers the complete requests at the start of `in`, and removes them.
void answer_requests(Server& server, std::string& in, std::string& out) {
  constexpr Text length_header = "\r\ncontent-length: ";
  for (size_t head = in.find("\r\n\r\n"); head != Text::npos; head = in.find("\r\n\r\n")) {
    const char* found = strcasestr(in.c_str(), length_header.begin());
    size_t at = found == nullptr ? head : static_cast<size_t>(found - in.c_str());
    size_t length = at < head ? to_number(Text(in).substr(at + length_header.size())) : 0;
    if (in.size() < head + 4 + length) return;

    // The length is filled in afterwards, which spares a copy of the body.
    size_t start = out.size();
    out += "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length:           \r\n\r\n";
    size_t body = out.size();
    if (server.answer(Text(in).substr(head + 4, length), out)) {
      std::string digits = std::to_string(out.size() - body);
      digits.copy(&out[body - 4 - digits.size()], digits.size());
    } else {
      out.resize(start);
      out += "HTTP/1.1 202 Accepted\r\nContent-Length: 0\r\n\r\n";
    }
    in.erase(0, head + 4 + length);
  }
}

/// Listens on loopback, and prints the port.
int serve_http(Server& server, size_t port) {
  int on = 1;
  int listener = socket(AF_INET, SOCK_STREAM, 0);
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);  // Connections inherit it.
  sockaddr_in address{AF_INET, htons(static_cast<in_port_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener, generic, size) != 0 || listen(listener, 1024) != 0 || getsockname(listener, generic, &size) != 0) {
    std::perror("echo: cannot listen");
    return 1;
  }
  write_all(STDOUT_FILENO, std::to_string(ntohs(address.sin_port)) + "\n");

  int poller = epoll_create1(0);
  auto watch = [poller](int fd) {
    epoll_event event{EPOLLIN, {.fd = fd}};
    epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event);
  };
  watch(listener);
  std::map<int, std::string> inputs;
  std::string out;
  std::array<epoll_event, 256> events{};
  while (true) {
    int ready = epoll_wait(poller, events.data(), events.size(), -1);
    for (int index = 0; index < ready; ++index) {
      int fd = events[static_cast<size_t>(index)].data.fd;
      if (fd == listener) {
        watch(accept(listener, nullptr, nullptr));
        continue;
      }
      std::string& in = inputs[fd];
      bool open = read_more(fd, in);
      out.clear();
      answer_requests(server, in, out);
      if (open && write_all(fd, out)) continue;
      inputs.erase(fd);
      close(fd);
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  bool modern = false;
  size_t tool_count = 0;
  size_t seed = 0;
  Text port;
  for (int index = 1; index < argc; ++index) {
    Text flag = argv[index];
    if (flag == "--modern") {
      modern = true;
    } else if (flag == "--tools" && index + 1 < argc) {
      tool_count = to_number(argv[++index]);
    } else if (flag == "--seed" && index + 1 < argc) {
      seed = to_number(argv[++index]);
    } else if (flag == "--http" && index + 1 < argc) {
      port = argv[++index];
    } else {
      write_all(STDERR_FILENO, "usage: echo [--modern] [--tools COUNT] [--seed NUMBER] [--http PORT]\n");
      return 2;
    }
  }
  std::signal(SIGPIPE, SIG_IGN);
  Server server(modern, tool_count, seed);
  return port.empty() ? serve_stdio(server) : serve_http(server, to_number(port));
}
