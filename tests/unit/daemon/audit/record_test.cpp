#include "daemon/audit/record.h"
#include <gtest/gtest.h>
#include "common/base/clock.h"

namespace mcphub::audit {
namespace {

TEST(AuditEntry, HoldsEveryFieldOfTheRecordButItsPlaceInTheChain) {
  using Field = google::protobuf::FieldDescriptor;
  Record record;
  const auto& values = *Record::GetReflection();
  for (int at = 0; at < Record::descriptor()->field_count(); ++at) {
    const Field* field = Record::descriptor()->field(at);
    switch (field->cpp_type()) {
      case Field::CPPTYPE_BOOL: values.SetBool(&record, field, true); break;
      case Field::CPPTYPE_UINT32: values.SetUInt32(&record, field, at + 1); break;
      case Field::CPPTYPE_UINT64: values.SetUInt64(&record, field, at + 1); break;
      default: values.SetString(&record, field, "a \"b\"\n\x01é " + field->name());
    }
  }
  const int64_t before = unix_millis();
  const Record read = read_record(Entry(record).text);
  EXPECT_GE(parse_time(read.time()), before);
  record.set_time(read.time());
  record.clear_node();
  record.clear_seq();
  record.clear_previous();
  record.clear_hash();
  EXPECT_EQ(read.DebugString(), record.DebugString());
}

}  // namespace
}  // namespace mcphub::audit
