#include "cli/local_files.h"

#include "common/base/text.h"

namespace mcphub::cli {
namespace {

constexpr size_t max_certificates = 4U << 20U;

}  // namespace

std::string absolute_path(const std::string& path) {
  std::error_code ignored;
  return normal_path(fs::absolute(path, ignored));
}

Result<std::string> read_ca(const Invocation& invocation) {
  if (!invocation.has("--ca")) return "";
  const auto pem = read_file(invocation.get("--ca"), max_certificates);
  if (!pem) return fail(pem.error());
  // Only the certificates are kept, for such a file may hold a private key as well.
  constexpr std::string_view last_line = "-----END CERTIFICATE-----";
  std::string certificates;
  for (size_t end = 0; (end = pem->find(last_line, end)) != std::string::npos;) {
    const size_t start = pem->rfind("-----BEGIN CERTIFICATE-----", end);
    end += last_line.size();
    if (start != std::string::npos) certificates.append(valid_utf8(pem->substr(start, end - start))).append("\n");
  }
  if (!certificates.empty()) return certificates;
  return fail(ErrorCode::failed, invocation.get("--ca") + " holds no certificate in PEM form", {},
              "convert a DER file with openssl x509 -inform der -in FILE");
}

}  // namespace mcphub::cli
