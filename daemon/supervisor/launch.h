#pragma once

#include "daemon/supervisor/server_spec.h"
#include "daemon/upstream/remote.h"
#include "daemon/upstream/transport.h"

namespace mcphub::supervisor {

/// From a stored server to what is started and connected to.

/// The record with the values of its secrets in place, and the rest of its templates as `hub_values` has them.
/// Fails if a secret is not set, or makes a URL or a header invalid.
Result<store::v1::Server> fill_in(const ServerSpec& spec, const std::map<std::string, std::string>& hub_values);

/// The words of the command, as templates. A container's lack its name and its label.
std::vector<std::string> command_line(const store::v1::Server& server);

/// What marks the containers of this home.
std::string container_label(const Home& home);

/// The ways to reach an instance, in the order in which they are tried. Of the hub's environment a local one gets only
/// the locale, the time zone and the account's name. It makes the data directory, and may block.
Result<std::vector<upstream::TransportFactory>> transports_for(const ServerSpec& spec, const Home& home,
                                                               const InstanceKey& key,
                                                               const std::shared_ptr<const upstream::Limits>& limits,
                                                               const std::shared_ptr<upstream::Bearer>& bearer);

Error own_secret_missing(const std::string& name);

}  // namespace mcphub::supervisor
