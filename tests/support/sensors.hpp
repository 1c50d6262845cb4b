#pragma once

#include <unistd.h>

#include <filesystem>
#include <string>
#include <vector>

#include "tests/support/scratch.hpp"

namespace vcl::test {

/// A machine of its own, idle and cool at first, for daemons that are given `arguments()`. They
/// look about once a second.
class Sensors {
 public:
  Sensors() {
    set_load(0);
    set_temperature(40);
    replace("proc/meminfo", "MemTotal:  8388608 kB\nMemFree:  1 kB\nMemAvailable:  6291456 kB\n");
    replace("proc/sys/kernel/random/boot_id", std::filesystem::path(root_.path()).filename());
  }

  std::vector<std::string> arguments(std::vector<std::string> more = {}) const {
    more.insert(more.end(), {"--sensors", root_.path()});
    return more;
  }

  /// 1 is as many runnable threads as there are processors.
  void set_load(double load) const {
    const auto processors = static_cast<double>(::sysconf(_SC_NPROCESSORS_ONLN));
    replace("proc/loadavg", std::to_string(load * processors) + " 0.00 0.00 1/100 100\n");
  }

  void set_temperature(int degrees) const {
    replace("sys/class/hwmon/hwmon0/temp1_input", std::to_string(degrees * 1000) + "\n");
  }

  /// A reader sees the old text or the new, never a part.
  void replace(const std::string& file, const std::string& text) const {
    std::filesystem::rename(root_.write(file + ".new", text), root_ / file);
  }

 private:
  Scratch root_;
};

}  // namespace vcl::test
