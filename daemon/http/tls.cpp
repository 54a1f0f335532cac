#include "daemon/http/tls.h"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <array>
#include "common/base/files.h"

namespace mcphub::http {
namespace {

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;

std::string drain(BIO* bio) {
  std::string bytes(BIO_ctrl_pending(bio), '\0');
  size_t count = 0;
  BIO_read_ex(bio, bytes.data(), bytes.size(), &count);
  return bytes;
}

Error unusable(const std::string& file, std::string_view what) {
  std::error_code error;
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  Error fault{ErrorCode::failed, fmt::format("{} {}", file, fs::is_regular_file(file, error) ? what : "is not a file"),
              reason != nullptr ? reason : ""};
  if (error) fault = fail_system("could not read " + file, error.value()).error();
  ERR_clear_error();
  return fault;
}

}  // namespace

Result<std::shared_ptr<const Certificate>> Certificate::load(const std::string& chain_file,
                                                             const std::string& key_file) {
  auto certificate = std::make_shared<Certificate>();
  certificate->context_.reset(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* context = certificate->context_.get();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
  // There is nobody to ask for a pass phrase.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });
  ERR_clear_error();
  std::error_code ignored;
  if (!fs::is_regular_file(chain_file, ignored) || SSL_CTX_use_certificate_chain_file(context, chain_file.c_str()) != 1)
    return fail(unusable(chain_file, "holds no certificate in PEM form that can be used"));
  X509* leaf = SSL_CTX_get0_certificate(context);
  STACK_OF(X509)* issuers = nullptr;
  SSL_CTX_get0_chain_certs(context, static_cast<void*>(&issuers));
  if (!fs::is_regular_file(key_file, ignored) ||
      SSL_CTX_use_PrivateKey_file(context, key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1)
    return fail(unusable(key_file, "does not hold the certificate's key, in PEM form and without a pass phrase"));

  // Written anew, for one file may hold both.
  const Bio text(BIO_new(BIO_s_mem()), BIO_free);
  PEM_write_bio_X509(text.get(), leaf);
  for (int at = 0; at < sk_X509_num(issuers); ++at) PEM_write_bio_X509(text.get(), sk_X509_value(issuers, at));
  certificate->chain = drain(text.get());
  PEM_write_bio_PrivateKey(text.get(), SSL_CTX_get0_privatekey(context), nullptr, nullptr, 0, nullptr, nullptr);
  certificate->key = drain(text.get());
  int seconds = 0;
  ASN1_TIME_diff(&certificate->days_left, &seconds, nullptr, X509_get0_notAfter(leaf));
  if (seconds < 0) --certificate->days_left;
  return certificate;
}

TlsSession::TlsSession(const Certificate& certificate) : ssl_(SSL_new(certificate.context_.get()), SSL_free) {
  SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  SSL_set_accept_state(ssl_.get());
}

bool TlsSession::decrypt(std::string_view bytes, std::string& plain) {
  size_t count = 0;
  BIO_write_ex(SSL_get_rbio(ssl_.get()), bytes.begin(), bytes.size(), &count);
  std::array<char, 16384> record{};
  ERR_clear_error();
  while (SSL_read_ex(ssl_.get(), record.data(), record.size(), &count) == 1) plain.append(record.data(), count);
  const bool goes_on = SSL_get_error(ssl_.get(), 0) == SSL_ERROR_WANT_READ;
  ERR_clear_error();
  return goes_on;
}

void TlsSession::encrypt(std::string_view plain) {
  size_t count = 0;
  if (SSL_write_ex(ssl_.get(), plain.begin(), plain.size(), &count) != 1) ERR_clear_error();
}

void TlsSession::finish() {
  if (SSL_is_init_finished(ssl_.get()) == 1 && SSL_shutdown(ssl_.get()) < 0) ERR_clear_error();
}

std::string TlsSession::take_output() {
  std::string bytes = drain(SSL_get_wbio(ssl_.get()));
  // A buffer never shrinks, and a connection may stay for days.
  if (bytes.size() > 64U << 10U) SSL_set0_wbio(ssl_.get(), BIO_new(BIO_s_mem()));
  return bytes;
}

}  // namespace mcphub::http
