#include "daemon/install/containers.h"

#include "common/base/crypto.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "daemon/store/records.h"
#include "daemon/supervisor/launch.h"
#include "registry/fetch/tool.h"

namespace mcphub::install {

Task<Result<>> enrol_engine(store::Store& store, store::v1::Server& server, process::Environment environment) {
  store::v1::Container engine;
  engine.set_engine(server.container().engine());
  for (const auto& [name, value] : environment) {
    if (name == "HOME" || name == "PATH" || name == "DBUS_SESSION_BUS_ADDRESS" || name.starts_with("XDG_") ||
        name.starts_with("DOCKER_") || name.starts_with("CONTAINER")) {
      (*engine.mutable_engine_environment())[name] = valid_utf8(value);
    }
  }
  *server.mutable_container()->mutable_engine_environment() = engine.engine_environment();
  const std::string place =
      engine.engine() + environment["DOCKER_HOST"] + environment["DOCKER_CONTEXT"] + environment["CONTAINER_HOST"];
  auto done = co_await store.commit(
      {.puts = {{store::key::engines + hex(sha256(place)).substr(0, 16), engine.SerializeAsString()}}});
  co_return done ? Result<>() : fail(done.error());
}

Task<> sweep_containers(store::Store& store, Home home) {
  constexpr Duration patience = 10s;
  const auto engines = co_await store::read_all<store::v1::Container>(store, store::key::engines);
  for (const store::v1::Container& engine : engines.value_or(std::vector<store::v1::Container>())) {
    process::Command command{{engine.engine(), "ps", "-aq", "--filter", "label=" + supervisor::container_label(home)},
                             {engine.engine_environment().begin(), engine.engine_environment().end()}};
    auto done = co_await registry::run_tool(command, {}, {}, patience);
    command.argv = split(done.value_or(""), '\n');
    if (!command.argv.empty()) {
      command.argv.insert(command.argv.begin(), {engine.engine(), "rm", "-f"});
      done = co_await registry::run_tool(command, {}, {}, patience);
    }
    if (!done) log::warn("containers.sweep", {{"error", done.error().text()}});
  }
}

}  // namespace mcphub::install
