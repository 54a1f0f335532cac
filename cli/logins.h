#pragma once

#include "common/base/home.h"
#include "mcphub/store/v1/hosts.pb.h"

namespace mcphub::cli {

/// The team hubs that this user has logged in to, kept in the home.
using Login = store::v1::Login;

Result<Login> read_login(const Home& home, const std::string& name);
std::vector<std::string> login_names(const Home& home);
Result<> save_login(const Home& home, const Login& login);
Result<> forget_login(const Home& home, const std::string& name);

}  // namespace mcphub::cli
