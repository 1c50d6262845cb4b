// The commands that look at running nodes or change them. Each returns the exit status, or throws
// an error that is fit to show. `nodes` are as typed; none means all that are configured.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace vcl::cli {

/// Once `app` has parsed one of them, `chosen` runs it.
void add_node_commands(CLI::App& app, std::function<int()>& chosen);

int show_status(const std::vector<std::string>& nodes, bool json);

/// `count` 0 goes on until it is told to stop.
int show_top(const std::vector<std::string>& nodes, double seconds, unsigned count);

int set_drained(const std::vector<std::string>& nodes, bool drained);

int run_doctor(const std::vector<std::string>& nodes, double patience_seconds);

}  // namespace vcl::cli
