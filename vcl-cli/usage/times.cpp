#include "vcl-cli/usage/times.hpp"

#include <fmt/chrono.h>

#include <ctime>

#include "common/error.hpp"
#include "common/text.hpp"

namespace vcl::cli {
namespace {

std::time_t start_of_day(WallTime now, int days_ago) {
  std::tm day = fmt::localtime(now / 1000);
  day.tm_mday -= days_ago;
  day.tm_hour = day.tm_min = day.tm_sec = 0;
  day.tm_isdst = -1;
  return std::mktime(&day);
}

/// Nothing unless all of `typed` has that format and names a day that there is.
std::optional<std::time_t> read_date(const std::string& typed, const std::string& format) {
  std::tm date{.tm_mday = 1, .tm_isdst = -1};
  const char* rest = ::strptime(typed.c_str(), format.c_str(), &date);
  using namespace std::chrono;
  const year_month_day day_named{year(date.tm_year + 1900), month(date.tm_mon + 1),
                                 day(date.tm_mday)};
  if (rest != typed.c_str() + typed.size() || day_named.year() < year(1970) || !day_named.ok()) {
    return std::nullopt;
  }
  const long offset = date.tm_gmtoff;
  return format.ends_with("%z") ? ::timegm(&date) - offset : std::mktime(&date);
}

}  // namespace

WallTime read_since(std::string_view typed, WallTime now) {
  const std::string plain = text::upper(text::trim(text::with_plain_spaces(typed)));
  if (plain == "TODAY" || plain == "YESTERDAY") {
    return 1000 * start_of_day(now, plain == "TODAY" ? 0 : 1);
  }
  for (const std::string format : {"%Y-%m", "%Y-%m-%d", "%Y/%m/%d", "%Y-%m-%d %H:%M",
                                   "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S"}) {
    for (const char* zone : {"", " %z"}) {
      if (*zone != '\0' && format.find("%H") == std::string::npos) continue;
      if (const auto time = read_date(plain, format + zone)) return 1000 * *time;
    }
  }
  // A number alone could be days, seconds or a year.
  std::string_view span = plain;
  if (span.ends_with(" AGO")) span.remove_suffix(4);
  const double seconds = text::to_seconds(span).value_or(-1);
  if (seconds >= 0 && !text::to_number<double>(span)) {
    return now - static_cast<WallTime>(std::min(seconds * 1000, static_cast<double>(now)));
  }
  throw ConfigError(
      fmt::format("--since: {} is not a date, such as 2027-01-31 or '2027-01-31 14:00', or a time, "
                  "such as 12h or 7d",
                  text::quote(typed)));
}

std::string in_utc(WallTime time) { return fmt::format("{:%FT%T}Z", fmt::gmtime(time / 1000)); }

std::string in_local_time(WallTime time) {
  return fmt::format("{:%F %T}", fmt::localtime(time / 1000));
}

}  // namespace vcl::cli
