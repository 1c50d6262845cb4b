// A program's flags. It keeps CLI11, which is slow to compile, in one file.
#pragma once

#include <mgl/device.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace CLI {
class App;
}  // namespace CLI

namespace app {

/// What every program takes.
struct CommonFlags {
  bool check = false;
  bool quiet = false;
  MGL::DeviceType devices = MGL::DEVICE_ANY;
};

class CommandLine {
 public:
  /// Gets an option's text. It throws std::invalid_argument with what it expected instead.
  using Take = std::function<void(const std::string&)>;

  CommandLine(const std::string& program, const std::string& description,
              const std::vector<std::string>& examples);
  CommandLine(const CommandLine&) = delete;
  CommandLine& operator=(const CommandLine&) = delete;
  ~CommandLine();

  /// The words that follow no option. One is needed, unless --check is given.
  void operands(const std::string& name, const std::string& help, bool several, const Take& take);
  /// An option that may be given many times. `take` gets each.
  void option(const std::string& names, const std::string& type, const std::string& help,
              const Take& take);
  void flag(const std::string& names, const std::string& help, const std::function<void()>& set);
  /// An option for a number. The help shows the present value, unless that is out of the range.
  void count(const std::string& names, const std::string& help, std::size_t& target,
             std::size_t least, std::size_t most);
  void number(const std::string& names, const std::string& help, double& target, double least,
              double most);

  /// Throws Exit when the program is to end.
  CommonFlags parse(int argc, const char* const* argv);

 private:
  template <class T>
  void bounded(const std::string& names, const std::string& help, T& target, T least, T most);

  std::unique_ptr<CLI::App> app_;
  std::string operands_;
};

/// `text` cut at each `separator`, without the spaces around the pieces.
std::vector<std::string> split(const std::string& text, char separator);

}  // namespace app
