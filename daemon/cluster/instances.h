#pragma once

#include <map>

#include "common/base/mutex.h"
#include "daemon/cluster/packages.h"
#include "daemon/supervisor/placement.h"

namespace mcphub::cluster {

/// What one node says of its instances.
struct Survey {
  std::map<std::string, supervisor::ServerStatus, std::less<>> servers;  ///< Those of which there is anything to say.
  std::vector<std::string> faults;
};

/// The instances of all nodes, for the supervisor and the admin API. Event-loop thread only.
class Instances final : public supervisor::Placement {
 public:
  Instances(Parts& parts, Packages& packages);

  bool is_here(const supervisor::ServerSpec& spec, const std::string& user) const override {
    return parts_.homes.find(spec, user) == parts_.membership.id();
  }
  Result<> check_lease(const supervisor::ServerSpec& spec) const override;
  Task<Result<>> provide(std::shared_ptr<const supervisor::ServerSpec> spec, std::string user,
                         std::stop_token stop) override;
  Task<std::optional<Result<store::v1::Directory>>> list_elsewhere(std::shared_ptr<const supervisor::ServerSpec> spec,
                                                                   std::string user, std::stop_token stop) override;

  /// `ServerRunner::restart` on the other nodes.
  Task<> restart_elsewhere(std::string server, supervisor::State least);

  /// Asks those nodes about one server, or with an empty name all, as that user may know of them.
  Task<std::map<std::string, Result<Survey>>> survey(std::vector<std::string> nodes, std::string server,
                                                     std::string user);

 private:
  Task<Result<>> clear_earlier_user(std::string user);
  Task<Result<>> serve_listing(const wire::StartAndList& request, Responder& responder);
  Task<Result<>> serve_restart(const wire::Restart& request, Responder& responder);
  Task<Result<>> serve_survey(const wire::Survey& request, Responder& responder);

  Parts& parts_;
  Packages& packages_;
  Mutex clearing_;
};

}  // namespace mcphub::cluster
