#include <fmt/chrono.h>

#include <algorithm>
#include <ctime>

#include "vcl-cli/commands.hpp"
#include "vcl-cli/screen.hpp"
#include "vcl-cli/survey.hpp"

namespace vcl::cli {
namespace {

int status_for(const std::vector<NodeReport>& reports) {
  return std::ranges::all_of(reports, &NodeReport::answered) ? 0 : 1;
}

std::string top_heading(const std::vector<NodeReport>& reports) {
  std::size_t devices = 0;
  float busy = 0;
  for (const NodeReport& report : reports) {
    devices += report.status.devices.size();
    for (const DeviceStatus& device : report.status.devices) busy += device.busy;
  }
  return fmt::format("{:%H:%M:%S}  nodes up: {} of {}  devices busy: {:.1f} of {}",
                     fmt::localtime(std::time(nullptr)),
                     std::ranges::count_if(reports, &NodeReport::answered), reports.size(), busy,
                     devices);
}

}  // namespace

int show_status(const std::vector<std::string>& nodes, bool json) {
  const std::vector<Endpoint> chosen = chosen_nodes(nodes, settings());
  const auto reports =
      survey(chosen, load_key_file(settings().key_file), settings().connect_timeout);
  write_out(json ? status_json(reports) : status_tables(reports));
  return status_for(reports);
}

int show_top(const std::vector<std::string>& nodes, double seconds, unsigned count) {
  using std::chrono::milliseconds;
  const std::vector<Endpoint> chosen = chosen_nodes(nodes, settings());
  const Key key = load_key_file(settings().key_file);
  const auto interval = duration_cast<milliseconds>(std::chrono::duration<double>(seconds));
  // A node that is silent must not hold up the view of the others for long.
  const auto deadline =
      std::min(settings().connect_timeout, std::max(interval, milliseconds(1000)));

  Screen screen(count == 0);
  for (unsigned shown = 1;; ++shown) {
    const auto next = std::chrono::steady_clock::now() + interval;
    const std::vector<NodeReport> reports = survey(chosen, key, deadline);
    screen.show(top_heading(reports), status_tables(reports));
    if (shown == count || !screen.wait_until(next)) return 0;
  }
}

int set_drained(const std::vector<std::string>& nodes, bool drained) {
  const std::vector<Endpoint> chosen = chosen_nodes(nodes, settings());
  const auto reports =
      call_nodes(chosen, load_key_file(settings().key_file), drained ? Role::drain : Role::undrain,
                 settings().connect_timeout);
  for (const NodeReport& report : reports) {
    const std::uint32_t clients = report.state.clients;
    if (!report.answered()) {
      log::line(fmt::format("node {}: {}", report.name(), report.error));
    } else if (drained) {
      write_out(fmt::format("{} is drained; {} program{} connected\n", report.name(), clients,
                            clients == 1 ? " is" : "s are"));
    } else {
      write_out(fmt::format("{} is resumed{}\n", report.name(),
                            report.state.overheated ? ", but is still overheated" : ""));
    }
  }
  return status_for(reports);
}

}  // namespace vcl::cli
