#pragma once

#include <memory>
#include <string>
#include "common/base/result.h"

struct ssl_ctx_st;
struct ssl_st;

namespace mcphub::http {

/// A certificate chain with its key, ready to serve. It never changes.
class Certificate {
 public:
  /// Reads the two PEM files, and so may block. Fails unless the key is the certificate's.
  static Result<std::shared_ptr<const Certificate>> load(const std::string& chain_file, const std::string& key_file);

  std::string chain;  ///< In PEM, as is the key.
  std::string key;
  int days_left = 0;  ///< Below zero once it has expired.

 private:
  friend class TlsSession;
  std::shared_ptr<ssl_ctx_st> context_;
};

/// The server's side of TLS on one connection, with no I/O of its own.
class TlsSession {
 public:
  explicit TlsSession(const Certificate& certificate);

  /// Takes what the peer sent, and appends what that holds. False once no more can come.
  bool decrypt(std::string_view bytes, std::string& plain);
  void encrypt(std::string_view plain);
  void finish();

  /// What is to be sent, after any of the three.
  std::string take_output();

 private:
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
};

}  // namespace mcphub::http
