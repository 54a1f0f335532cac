#pragma once

#include <map>
#include <set>
#include "common/base/home.h"
#include "daemon/store/store.h"
#include "mcphub/store/v1/records.pb.h"

namespace mcphub::identity {

/// Holds the key that secrets are stored under. The key is never in the store.
class Vault {
 public:
  static constexpr size_t max_value = 64U << 10U;

  struct Opening {
    std::string key_file;  ///< Remembered for later starts.
    bool forget_secrets = false;
  };

  /// The key is that of `key_file`, or else the systemd credential `mcphub-key`, or else that of the file named last,
  /// or else the home's own, which is made if there are no secrets yet. Fails if it is not the stored secrets' key.
  static Task<Result<Vault>> open(store::Store& store, Home home, Opening opening);

  Result<store::v1::Secret> seal(const std::string& name, std::string_view value,
                                 const std::string& made_for = {}) const;
  std::optional<std::string> reveal(const store::v1::Secret& secret) const;
  /// One user's value of a personal secret.
  Result<store::v1::Secret> seal_own(const std::string& user, const std::string& name, std::string_view value) const;
  /// Any bytes, under any name.
  store::v1::Secret wrap(const std::string& name, std::string_view bytes) const;
  template <class Record>
  std::optional<Record> unwrap(const store::v1::Secret& secret) const {
    Record record;
    const auto bytes = reveal(secret);
    return bytes && record.ParseFromString(*bytes) ? std::optional(std::move(record)) : std::nullopt;
  }

  const fs::path& key_file() const { return file_; }

 private:
  Vault(std::string key, fs::path file) : key_(std::move(key)), file_(std::move(file)) {}

  std::string key_;
  fs::path file_;
};

/// The values of secrets, shared and personal, and the logins.
Task<Result<std::vector<store::v1::Secret>>> read_sealed(store::Store& store);

/// Deletes the secrets that were made from a removed server's inputs, unless another server uses them.
Task<Result<>> drop_secrets_made_for(store::Store& store, std::string server);

/// For secrets that the key does not open.
std::string wrong_key_hint();

}  // namespace mcphub::identity
