#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include "common/base/text.h"
#include "daemon/admin/method.h"
#include "daemon/backup/archive.h"
#include "daemon/install/staging.h"
#include "mcphub/v1/backup.pb.h"

namespace mcphub::admin {
namespace {

/// Gives the packed archive, open, whose name is gone already.
Task<Result<Descriptor>> pack_hub(Context& context, v1::BackupReport& report) {
  Hub& hub = context.hub;
  // The store and the packages have to agree.
  const auto held = hub.installer.hold_all("a backup");
  if (!held) co_return fail(held.error());
  const fs::path scratch = install::downloads_folder(hub.home) / "backup";
  co_await install::discard(scratch);
  auto done = make_private_directory(scratch);
  if (done) done = co_await hub.store.copy_to(scratch / "store");
  if (done) done = co_await hub.audit.copy_to(scratch / "audit");
  const auto left_out = done ? co_await offload([&] {
    return backup::pack(scratch / "archive",
                        {scratch / "store", scratch / "audit", hub.home.packages(), hub.home.data()}, context.stop);
  })
                             : fail(done.error());
  Descriptor file(open((scratch / "archive").c_str(), O_RDONLY | O_CLOEXEC));
  co_await install::discard(scratch);
  if (!left_out) co_return fail(left_out.error());
  if (!left_out->empty())
    report.add_warnings(
        fmt::format("{} could not be read and are left out, such as {}", left_out->size(), excerpt(left_out->front())));
  co_return file;
}

Task<Result<>> back_up(Context& context, const v1::BackupRequest& /*request*/) {
  constexpr size_t part_size = 1U << 20U;
  v1::BackupReport report;
  report.set_created(format_time(unix_millis()));
  report.set_key_file(valid_utf8(context.hub.vault.key_file().native()));
  const auto secrets = co_await identity::read_sealed(context.hub.store);
  const auto file = secrets ? co_await pack_hub(context, report) : fail(secrets.error());
  if (!file) co_return fail(file.error());
  report.set_secrets(secrets->size());

  for (v1::BackupResponse response; !context.stop.stop_requested();) {
    std::string& part = *response.mutable_part();
    part.resize(part_size);
    const ssize_t count = co_await offload([&] { return read(file->get(), part.data(), part.size()); });
    if (count < 0) co_return fail(ErrorCode::failed, "the packed backup could not be read");
    part.resize(count);
    report.set_bytes(report.bytes() + count);
    if (count == 0) *response.mutable_report() = report;
    context.responses.write(response);
    if (count == 0) co_return Result<>();
    co_await context.responses.flushed();
  }
  co_return fail(ErrorCode::cancelled, "the backup was cancelled");
}

}  // namespace

void add_backup_service(Methods& methods) {
  methods.add(back_up);
}

}  // namespace mcphub::admin
