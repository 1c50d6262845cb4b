#include <fmt/chrono.h>

#include <algorithm>
#include <ctime>

#include "vcl-cli/commands.hpp"
#include "vcl-cli/screen.hpp"
#include "vcl-cli/survey.hpp"

namespace vcl::cli {
namespace {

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

}  // namespace vcl::cli
