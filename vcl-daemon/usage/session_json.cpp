#include "vcl-daemon/usage/session_json.hpp"

#include <nlohmann/json.hpp>

namespace vcl::daemon {
namespace {

using nlohmann::json;

/// Calls `member(name, field)` for each. The names are the file's, and must stay.
void for_each_member(DeviceTotals& device, const auto& member) {
  member("index", device.index);
  member("name", device.name);
  member("busy_ns", device.busy_time);
  member("kernels", device.kernels);
  member("peak_memory", device.peak_memory);
}

void for_each_member(SessionRecord& session, const auto& member) {
  member("daemon", session.daemon);
  member("client", session.client);
  member("key", session.key);
  member("key_id", session.key_id);
  member("user", session.user);
  member("host", session.host);
  member("program", session.program);
  member("pid", session.pid);
  member("start_ms", session.start);
  member("end_ms", session.end);
  member("bytes_received", session.bytes_received);
  member("bytes_sent", session.bytes_sent);
  member("ending", session.ending);
  member("detail", session.detail);
}

json to_object(auto record) {
  json object;
  for_each_member(record, [&]<class Field>(const char* name, const Field& field) {
    // The library would write an enumeration as a signed number.
    if constexpr (std::is_enum_v<Field>) {
      object[name] = raw(field);
    } else {
      object[name] = field;
    }
  });
  return object;
}

/// Returns whether all members were there, as text or as counts.
bool fill_from(const json& object, auto& record) {
  bool is_whole = true;
  for_each_member(record, [&]<class Field>(const char* name, Field& field) {
    const auto found = object.find(name);
    is_whole =
        is_whole && found != object.end() &&
        (std::is_same_v<Field, std::string> ? found->is_string() : found->is_number_unsigned());
    if (is_whole) found->get_to(field);
  });
  return is_whole;
}

}  // namespace

std::string to_json_line(const SessionRecord& session) {
  json object = to_object(session);
  json& devices = object["devices"] = json::array();
  for (const DeviceTotals& device : session.devices) devices.push_back(to_object(device));
  return object.dump(-1, ' ', true, json::error_handler_t::replace) + '\n';
}

std::optional<SessionRecord> from_json_line(std::string_view line) {
  constexpr WallTime year_10000 = 253'402'300'800'000;
  const json object = json::parse(line, nullptr, false);
  SessionRecord session;
  const auto devices = object.find("devices");
  if (!fill_from(object, session) || devices == object.end() || !devices->is_array() ||
      session.start < 0 || session.end < session.start || session.end >= year_10000) {
    return std::nullopt;
  }
  for (const json& device : *devices) {
    if (!fill_from(device, session.devices.emplace_back())) return std::nullopt;
  }
  return session;
}

}  // namespace vcl::daemon
