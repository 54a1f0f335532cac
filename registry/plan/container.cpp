#include <fmt/format.h>
#include <algorithm>
#include <array>
#include "common/base/files.h"
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "common/process/mounts.h"
#include "registry/plan/draft.h"

namespace mcphub::registry {
namespace {

size_t tag_position(std::string_view image) {
  return std::min(image.find('@'), image.find(':', image.rfind('/') + 1));
}

/// Without the default registry, the tag and the digest.
std::string repository_of(std::string_view image) {
  image = image.substr(0, tag_position(image));
  return to_lower(image.starts_with("docker.io/") ? image.substr(image.find('/') + 1) : image);
}

/// A variable reaches the container through the engine's environment, where these would steer the engine itself.
bool steers_the_engine(std::string_view name) {
  const std::string lower = to_lower(name);
  return lower.ends_with("_proxy") ||
         is_one_of(lower, {"path", "home", "tmpdir", "godebug", "gotraceback", "env", "bash_env"}) ||
         std::ranges::any_of(std::array{"ld_", "docker", "container", "podman", "buildah", "registry_auth", "storage_",
                                        "xdg_", "ssh_", "ssl_", "dbus_", "gconv_"},
                             [&](const char* start) { return lower.starts_with(start); });
}

using process::real_path;

/// The engine follows links, so a grant is judged by where they lead.
bool lies_under(const fs::path& path, const google::protobuf::RepeatedPtrField<std::string>& folders) {
  return std::ranges::any_of(
      folders, [&](const std::string& folder) { return process::lies_in(real_path(path), real_path(folder)); });
}

/// Reads the arguments of `docker run`. Only what is listed here gets through, and it is written anew.
class RunArguments {
 public:
  explicit RunArguments(Draft& draft) : draft_(draft) {}

  void read() {
    const std::vector<Input>& all = draft_.option.runtime_arguments;
    for (size_t at = 0; at < all.size() && !draft_.fault; ++at) {
      Input argument = all[at];
      if (after_image_) {
        draft_.add_argument(argument);
        continue;
      }
      if (argument.name.empty() && !argument.value.starts_with('-')) {
        after_image_ = repository_of(argument.value) == repository_of(draft_.option.identifier);
        if (!after_image_ && !is_one_of(argument.value, {"docker", "run"}))
          refuse(argument.value.empty() ? argument.hint : argument.value);
        continue;
      }
      if (argument.name.empty()) argument.name = std::exchange(argument.value, {});
      std::string flag = flag_of(argument);
      if (const size_t cut = flag.find_first_of("= "); cut != std::string::npos) {
        if (argument.value.empty()) argument.value = flag.substr(cut + 1);
        flag.erase(cut);
      }
      if (is_one_of(flag, {"--rm", "-i", "--interactive", "-t", "-it", "--tty"})) continue;
      if (is_one_of(flag, {"--init", "--read-only"})) {
        add(flag);
        continue;
      }
      const bool value_follows =
          argument.value.empty() && argument.default_value.empty() && at + 1 < all.size() && all[at + 1].name.empty();
      take(flag, value_follows ? all[++at] : argument);
    }
  }

  void add_variable(const std::string& name, const std::string& value) {
    if (uses_secret(value)) return draft_.set_variable(name, value);
    if (!is_made_of(name, "_.-"))
      return draft_.refuse(fmt::format("'{}' cannot be an environment variable", excerpt(name)));
    add("--env=" + name + "=" + value);
  }

  void add(std::string word) { draft_.plan.server.mutable_container()->add_arguments(std::move(word)); }

 private:
  void take(const std::string& flag, Input field) {
    const bool is_plain = is_one_of(flag, {"-u", "--user", "-w", "--workdir", "--platform", "-m", "--memory", "--cpus",
                                           "--cap-drop", "--entrypoint", "--shm-size", "--tmpfs"});
    if (flag == "-p" || flag == "--publish") {
      if (draft_.option.is_stdio && !std::exchange(warned_of_ports_, true))
        draft_.plan.warnings.emplace_back("the ports that its manifest publishes stay closed");
      return;
    }
    if (flag == "--name" || flag == "--pull") return;
    if (!is_plain && !is_one_of(flag, {"-e", "--env", "-v", "--volume", "--mount", "--network", "--net"}))
      return refuse(flag);
    if (flag == "-v" || flag == "-e") field.name = flag == "-v" ? "volume" : "env";
    const bool is_mount = flag == "-v" || flag == "--volume" || flag == "--mount";
    if (is_mount) {
      // A manifest's own idea of a path is never mounted, so the user has to name one.
      for (Input& variable : field.variables) {
        if (variable.default_value.starts_with('/')) variable.default_value.clear();
      }
    }
    for (const std::string& value : draft_.fill(field)) {
      if (flag == "-e" || flag == "--env") {
        take_variable(value);
      } else if (uses_secret(value)) {
        refuse(flag + " with a secret");
      } else if (is_mount) {
        take_mount(value, flag == "--mount");
      } else if (is_plain) {
        // Joined to its long name, not even an empty value can make the flag take the next word.
        add((flag == "-u" ? "--user" : flag == "-w" ? "--workdir" : flag == "-m" ? "--memory" : flag) + "=" + value);
      } else if (value == "none" || (value == "host" && draft_.plan.server.grants().net() == "host")) {
        add("--network=" + value);
      } else if (value != "bridge") {
        draft_.refuse(fmt::format("its runtime argument --network {} is not allowed", excerpt(shown(value), 60)),
                      value == "host" ? "to let it use this machine's network, add --net host" : "");
      }
    }
  }

  void take_variable(const std::string& text) {
    // A name alone passes on a variable that is declared elsewhere, and the hub passes on all of those.
    const size_t equals = text.find('=');
    if (equals != std::string::npos && !draft_.plan.server.origin().environment().contains(text.substr(0, equals)))
      add_variable(text.substr(0, equals), text.substr(equals + 1));
  }

  void take_mount(const std::string& text, bool has_keys) {
    std::map<std::string, std::string> parts;
    const std::vector<std::string> pieces = split(shown(text), has_keys ? ',' : ':');
    for (size_t i = 0; i < pieces.size(); ++i) {
      const std::string key = has_keys ? pieces[i].substr(0, pieces[i].find('='))
                              : i == 0 ? "source"
                              : i == 1 ? "target"
                                       : pieces[i];
      const std::string name = key == "src"                           ? "source"
                               : key == "dst" || key == "destination" ? "target"
                               : key == "readonly"                    ? "ro"
                                                                      : key;
      if (!is_one_of(name, {"type", "source", "target", "ro", "rw", "z", "Z"})) return refuse("mount option " + name);
      parts[name] = has_keys ? pieces[i].substr(std::min(key.size() + 1, pieces[i].size())) : pieces[i];
    }
    const std::string& source = parts["source"];
    if (!parts["target"].starts_with('/') || (source + parts["target"]).find_first_of(",\"\n") != std::string::npos)
      return refuse("mount " + shown(text));
    const std::string target = ",target=" + literal(parts["target"]);
    // Under a name of its own, so that it cannot be another container's volume.
    if (is_made_of(source, "._-") && !source.starts_with('.'))
      return add(fmt::format("--mount=type=volume,source=mcphub-{}-{}{}", placeholder::instance, source, target));

    const fs::path path =
        fs::path(source.starts_with("~/") ? draft_.circumstances.home + source.substr(1) : source).lexically_normal();
    store::v1::Grants& grants = *draft_.plan.server.mutable_grants();
    const bool typed_by_user = draft_.was_typed(literal(source)) || draft_.was_typed(text);
    const bool writable = lies_under(path, grants.write());
    if (!path.is_absolute() || (!writable && !typed_by_user && !lies_under(path, grants.read()))) {
      return draft_.refuse(
          fmt::format("it mounts {}, which was not granted", excerpt(source)),
          path.is_absolute()
              ? fmt::format("to grant it, add --read {0} or --write {0}", excerpt(real_path(path).native()))
              : "to choose its mounts yourself, run it with mcphub add NAME -- docker run ...");
    }
    if (!writable && !lies_under(path, grants.read())) grants.add_read(path);
    const std::string real = real_path(path);
    if (real.empty() || real.find_first_of(",\"\n") != std::string::npos) return refuse("mount " + shown(text));
    add(fmt::format("--mount=type=bind,source={}{}{}", literal(real), target,
                    writable && !parts.contains("ro") ? "" : ",readonly"));
  }

  void refuse(std::string_view what) {
    draft_.refuse(fmt::format("its runtime argument {} is not allowed", excerpt(what, 80)));
  }

  Draft& draft_;
  bool after_image_ = false;
  bool warned_of_ports_ = false;
};

}  // namespace

void plan_container(Draft& draft) {
  store::v1::Server& server = draft.plan.server;
  std::string image = draft.option.identifier;
  if (tag_position(image) == std::string::npos)
    image += ":" + (draft.option.version.empty() ? "latest" : draft.option.version);
  if (!is_made_of(image, "._-/:@") || image.starts_with('-') || tag_position(image) + 1 == image.size())
    return draft.refuse(fmt::format("'{}' is not the name of an image", excerpt(image)));
  // Engines take a repository's name in lower case only.
  server.mutable_package()->set_name(to_lower(image.substr(0, tag_position(image))));
  server.mutable_package()->set_version(image.substr(tag_position(image) + 1));

  RunArguments run(draft);
  if (!draft.option.is_stdio)
    run.add(fmt::format("--publish=127.0.0.1:{}:{}", placeholder::port, plan_listener(draft)));
  if (server.grants().net() == "none") run.add("--network=none");
  run.read();
  for (const Input& argument : draft.option.arguments) draft.add_argument(argument);

  // What the manifest sets and is no secret goes on the command line, and so never into the engine's environment.
  for (const Input& variable : draft.option.environment) draft.add_variable(variable);
  auto& environment = *server.mutable_command()->mutable_environment();
  for (const auto& [name, value] : std::map<std::string, std::string>(environment.begin(), environment.end())) {
    environment.erase(name);
    run.add_variable(name, value);
  }
  for (const auto* variables : {&std::as_const(environment), &server.origin().environment()}) {
    for (const auto& [name, value] : *variables) {
      if (steers_the_engine(name) || !is_made_of(name, "_.-"))
        draft.refuse(fmt::format("the variable {} would steer the container engine itself", excerpt(name)));
    }
  }
  server.mutable_container()->set_engine(
      draft.need({"docker", "podman"}, "install a container engine: apt install podman"));
}

}  // namespace mcphub::registry
