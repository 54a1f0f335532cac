#include "daemon/install/approved_sources.h"
#include <gtest/gtest.h>

namespace mcphub::install {
namespace {

TEST(ApprovedSources, MatchEachKindByItself) {
  const ApprovedSources approved{{"catalog", "npm:@acme/*", "oci:ghcr.io/acme/tool", "oci:redis",
                                  "https://*.acme.com/mcp/*", "https://one.example", "file:/srv/ok/*"}};
  for (const char* source : {"catalog", "npm:@acme/a", "oci:ghcr.io/acme/tool:1", "oci:redis:7", "oci:redis@sha256:00",
                             "https://a.acme.com/mcp/x?y", "https://ONE.example:443/any", "/srv/ok/server.json"})
    EXPECT_TRUE(approved.check(source)) << source;
  for (const char* source :
       {"official", "@hub", "npm:acme", "pypi:@acme/a", "oci:redis:5000/other", "oci:ghcr.io/acme/tool2",
        "https://other.example/.acme.com/mcp/x", "https://a.acme.com@other.example/mcp/x",
        "https://a.acme.com/mcp/../x", "https://a.acme.com/mcp/%2E%2e/x", "http://one.example/",
        "https://one.example:8443/", "/srv/ok/../server.json"})
    EXPECT_FALSE(approved.check(source)) << source;
  EXPECT_TRUE(ApprovedSources().check("npm:any"));
}

}  // namespace
}  // namespace mcphub::install
