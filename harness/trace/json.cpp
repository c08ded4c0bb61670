// The one file that converts this folder's records to and from JSON, which is slow to compile.
#include "harness/protocol/bounded_json.hpp"
#include "harness/trace/records.hpp"
#include "harness/trace/replay_messages.hpp"
#include "harness/trace/spool.hpp"

namespace clrig::trace {

template <class Record>
std::string to_json(const Record& record) {
  return dump(encode(record));
}

template <class Record>
Record from_json(std::string_view text) try {
  return decode<Record>(parse_within_limits(text, {.objects = 1'000'000, .keys = 5000}));
} catch (const Json::exception&) {
  throw BadTrace("a record is not JSON");
} catch (const DecodeError& error) {
  throw BadTrace(std::string("a record is not valid: ") + error.what());
}

#define CLRIG_CONVERT(Record)                  \
  template std::string to_json(const Record&); \
  template Record from_json(std::string_view);
CLRIG_CONVERT(TracedProgram)
CLRIG_CONVERT(TracedLaunch)
CLRIG_CONVERT(TraceIndex)
CLRIG_CONVERT(SpoolLine)
CLRIG_CONVERT(ReplayTask)
CLRIG_CONVERT(ReplayAnswer)
#undef CLRIG_CONVERT

}  // namespace clrig::trace
