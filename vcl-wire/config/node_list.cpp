#include "vcl-wire/config/node_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "common/files.hpp"
#include "vcl-wire/config/codecs.hpp"
#include "vcl-wire/config/host_range.hpp"

namespace vcl {
namespace {

constexpr std::size_t most_list_problems = 10;

/// Schedulers repeat a host for each of its cores, so far more may be named than are kept.
constexpr std::size_t most_host_mentions = 256 * most_hosts;

/// MPICH's "HOST:N" counts processes. Only root may listen below this port.
constexpr std::uint16_t lowest_listed_port = 1024;

Endpoint endpoint_of(const Host& host) {
  const std::size_t zone = std::min(host.name.find('%'), host.name.size());
  return {text::lower(host.name.substr(0, zone)) + host.name.substr(zone),
          host.port == 0 ? default_port : host.port};
}

Host parse_host(std::string_view word) {
  Host host;
  if (const std::size_t at = word.rfind('@'); at != std::string_view::npos) {
    constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz0123456789-_.@";
    host.user = word.substr(0, at);
    if (host.user.empty() || host.user.starts_with('-') ||
        text::lower(host.user).find_first_not_of(allowed) != std::string::npos) {
      throw ConfigError(text::quote(word) + " does not start with a user's name");
    }
    word.remove_prefix(at + 1);
  }
  const Endpoint endpoint = parse_endpoint(word);
  if (endpoint.port == 0) {
    throw ConfigError(text::quote(word) + " is not a node: none listens on port 0");
  }
  host.name = endpoint.host;
  if (word != host.name && !word.ends_with(']')) host.port = endpoint.port;
  return host;
}

/// Spreadsheets put cells in quotes, and a shell's quotes get pasted into files.
std::string_view unquoted(std::string_view word) {
  const std::size_t first = word.find_first_not_of("\"'");
  if (first == std::string_view::npos) return {};
  return word.substr(first, word.find_last_not_of("\"'") + 1 - first);
}

bool names_a_host_file(std::string_view word) {
  return std::ranges::any_of(std::array{"@", "/", "./", "../", "~/"},
                             [&](const char* start) { return word.starts_with(start); });
}

/// Makes "slots = 4" one word, and drops a comment.
std::string tidy_host_line(std::string_view line) {
  line = text::trim(line.substr(0, line.find('#')));
  if (line.starts_with("//")) return {};
  std::string tidy;
  for (std::size_t equals = 0; (equals = line.find('=')) != std::string_view::npos;) {
    tidy.append(text::trim(line.substr(0, equals))).push_back('=');
    line = text::trim(line.substr(equals + 1));
  }
  return tidy.append(line);
}

/// Of a host file's NAME=VALUE words, only those that say how to log in matter here.
void read_login(std::string_view word, Host& login) {
  const std::string name = text::lower(word.substr(0, word.find('=')));
  if (name.size() == word.size()) return;
  const std::string value(word.substr(name.size() + 1));
  if (name == "port") login.ssh_port = parse_host("HOST:" + value).port;
  if (name == "user" || name == "username") login.user = parse_host(value + "@HOST").user;
}

class HostCollector {
 public:
  void add_list(const std::string& typed, const std::string& folder) {
    const std::string list = text::with_plain_spaces(typed);
    std::size_t read = 0;
    for (const std::string_view word : host_words(list)) {
      const auto start = static_cast<std::size_t>(word.data() - list.data());
      if (start < read || stopped_) continue;
      if (names_a_host_file(word)) {  // whose name may hold spaces
        read = std::min(list.find_first_of(",\n", start), list.size());
        attempt("", [&] { add_file(std::string_view(list).substr(start, read - start), folder); });
      } else {
        attempt("", [&] { add_word(word); });
      }
    }
  }

  void add_file_text(std::string_view typed, const std::string& path) {
    const std::string content = text::with_plain_spaces(typed);
    std::size_t number = 0;
    for (std::size_t start = 0, end = 0; start < content.size() && !stopped_; start = end + 1) {
      end = std::min(content.find('\n', start), content.size());
      add_line(tidy_host_line(std::string_view(content).substr(start, end - start)),
               fmt::format("{}:{}: ", path, ++number));
    }
  }

  HostList finish() && {
    std::erase_if(list_.hosts,
                  [&](const Host& host) { return excluded_.contains(endpoint_of(host)); });
    return std::move(list_);
  }

 private:
  void attempt(const std::string& place, const auto& action) {
    try {
      if (!stopped_) action();
    } catch (const ConfigError& error) {
      list_.problems.push_back(place + error.what());
      if (stopped_ || list_.problems.size() < most_list_problems) return;
      list_.problems.push_back(place + "the rest of the list follows too many mistakes");
      stopped_ = true;
    }
  }

  void add_file(std::string_view item, const std::string& folder) {
    if (item.starts_with('@')) item.remove_prefix(1);
    if (text::trim(item).empty()) throw ConfigError("'@' is not followed by a host file's name");
    const std::string path = codec::Path::read(text::trim(item), folder);
    const auto file = read_small_file(path, host_file_limit);
    if (!file) throw ConfigError(fmt::format("host file {} does not exist", path));
    const std::size_t before = mentions_ + list_.problems.size();
    add_file_text(file->text, path);
    if (mentions_ + list_.problems.size() == before) {
      throw ConfigError(fmt::format("host file {} names no host", path));
    }
  }

  void add_word(std::string_view word) {
    if (word.find('/') != std::string_view::npos && word.find("://") == std::string_view::npos) {
      throw ConfigError(text::quote(word) + " is not a host: write a host file as @FILE");
    }
    bool repeats = false;
    for (Host& host : hosts_in(word)) repeats |= !keep(std::move(host));
    if (repeats) {
      const bool range = word.find('[') != std::string_view::npos && !word.starts_with('[');
      throw ConfigError((range ? "a part of " : "") + text::quote(word) + " is listed twice");
    }
  }

  /// Hosts, then NAME=VALUE words, or a count and whatever else Grid Engine writes.
  void add_line(std::string_view line, const std::string& place) {
    const std::size_t first = list_.hosts.size();
    Host login;
    bool any = false;
    bool attributes = false;
    for (const std::string_view typed : host_words(line)) {
      const std::string_view word = unquoted(typed);
      if (word.empty()) continue;
      if (any && text::to_unsigned(word)) break;
      attributes |= any && word.find('=') != std::string_view::npos;
      attempt(place, [&] { attributes ? read_login(word, login) : add_file_word(word); });
      any = true;
    }
    for (Host& host : std::span(list_.hosts).subspan(first)) {
      host.ssh_port = login.ssh_port;
      if (host.user.empty()) host.user = login.user;
    }
  }

  void add_file_word(std::string_view word) {
    const bool excludes = word.starts_with('^');  // Open MPI
    if (excludes) word.remove_prefix(1);
    const std::size_t times = word.rfind('*');  // Slurm
    if (times != std::string_view::npos && text::to_unsigned(word.substr(times + 1))) {
      word = word.substr(0, times);
    }
    for (Host& host : hosts_in(word)) {
      if (host.port < lowest_listed_port) host.port = 0;
      if (excludes) {
        excluded_.insert(endpoint_of(host));
      } else {
        keep(std::move(host));
      }
    }
  }

  /// All or none, so that a bad range is one problem.
  std::vector<Host> hosts_in(std::string_view word) {
    const std::vector<std::string> names = expand_ranges(word, most_hosts);
    mentions_ += names.size();
    if (mentions_ > most_host_mentions) {
      stop(fmt::format("the rest of the list is past the limit of {} names", most_host_mentions));
    }
    std::vector<Host> hosts(names.size());
    std::ranges::transform(names, hosts.begin(), parse_host);
    return hosts;
  }

  /// Returns whether it is new.
  bool keep(Host host) {
    if (!seen_.insert(endpoint_of(host)).second) return false;
    if (list_.hosts.size() == most_hosts) {
      stop(fmt::format("the list from {} on is past the limit of {} hosts", text::quote(host.name),
                       most_hosts));
    }
    list_.hosts.push_back(std::move(host));
    return true;
  }

  [[noreturn]] void stop(const std::string& why) {
    stopped_ = true;
    throw ConfigError(why);
  }

  HostList list_;
  std::set<Endpoint> seen_;
  std::set<Endpoint> excluded_;
  std::size_t mentions_ = 0;
  bool stopped_ = false;
};

}  // namespace

HostList read_host_list(std::span<const std::string> lists, const std::string& folder) {
  HostCollector collector;
  for (const std::string& list : lists) collector.add_list(list, folder);
  return std::move(collector).finish();
}

HostList parse_host_file(std::string_view text, const std::string& path) {
  HostCollector collector;
  collector.add_file_text(text, path);
  return std::move(collector).finish();
}

bool take_auto(HostList& list) {
  return std::erase_if(list.hosts, [](const Host& host) {
           return text::lower(host.name) == "auto" && host.port == 0;
         }) > 0;
}

std::vector<Endpoint> endpoints_of(const HostList& list) {
  std::vector<Endpoint> endpoints(list.hosts.size());
  std::ranges::transform(list.hosts, endpoints.begin(), endpoint_of);
  return endpoints;
}

}  // namespace vcl
