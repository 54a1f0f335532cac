#include "daemon/cluster/sealing.h"

#include "common/base/crypto.h"
#include "common/mcp/json_text.h"

namespace mcphub::cluster {
namespace {

constexpr size_t salt_size = 15;

/// Both have a fixed length. A key for each request keeps the cluster's far from the limit of random nonces.
std::string key_for_request(std::string_view cluster_key, std::string_view salt) {
  return sha256(std::string(cluster_key).append(salt));
}

}  // namespace

Sealing::Sealing(std::string_view cluster_key, std::string_view node, int64_t now_ms) {
  const std::string salt = random_bytes(salt_size);
  key_ = key_for_request(cluster_key, salt);
  ticket_ = base64(salt + seal(key_, std::to_string(now_ms), "to " + std::string(node)));
}

std::string Sealing::seal_next(std::string_view plain) {
  return seal(key_, plain, std::to_string(parts_++));
}

std::optional<std::string> Sealing::unseal_next(std::string_view sealed) {
  return unseal(key_, sealed, std::to_string(parts_++));
}

std::expected<Sealing, Tickets::Flaw> Tickets::take(std::string_view ticket, int64_t now_ms) {
  const std::string bytes = decode_base64(ticket).value_or("");
  const std::string salt = bytes.substr(0, salt_size);
  Sealing sealing;
  sealing.key_ = key_for_request(key_, salt);
  const auto time = unseal(sealing.key_, bytes.substr(salt.size()), "to " + node_);
  if (!time) return std::unexpected(Flaw::foreign);
  const int64_t made_ms = json::as_integer(*time).value_or(0);
  if (std::abs(made_ms - now_ms) > Sealing::max_skew.count()) return std::unexpected(Flaw::out_of_time);
  taken_.erase(taken_.begin(), taken_.lower_bound({now_ms - Sealing::max_skew.count(), {}}));
  if (!taken_.emplace(made_ms, salt).second) return std::unexpected(Flaw::used);
  return sealing;
}

}  // namespace mcphub::cluster
