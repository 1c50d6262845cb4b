// A program's flags. It keeps CLI11, which is slow to compile, in one file.
#pragma once

#include <mgl/device.hpp>

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

namespace CLI {
class App;
}  // namespace CLI

namespace app {

/// What mgl-kmeans, mgl-sobel and mgl-sweep all take.
struct CommonFlags {
  bool check = false;
  bool quiet = false;
  MGL::DeviceType devices = MGL::DEVICE_ANY;
};

class CommandLine {
 public:
  /// Gets an option's text. It throws std::invalid_argument with what it expected instead.
  using Take = std::function<void(const std::string&)>;

  /// Each example is a whole command.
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
  /// An option for a file's name, which may not be empty.
  void file(const std::string& names, const std::string& help, const Take& take);
  /// `-o FILE`. Every name of the standard output, such as "-", is given as "/dev/stdout".
  void output(const std::string& help, std::filesystem::path& target);
  /// An option for one of `words`, in any case. `take` gets its index.
  void choice(const std::string& names, const std::vector<std::string>& words,
              const std::string& help, const std::function<void(std::size_t)>& take);
  void flag(const std::string& names, const std::string& help, const std::function<void()>& set);
  /// An option for a number. The help shows the present value, unless that is out of the range.
  /// T is int, std::size_t or double.
  template <class T>
  void number(const std::string& names, const std::string& help, T& target,
              std::type_identity_t<T> least, std::type_identity_t<T> most);

  /// Rules among options that have been added.
  void needs(const std::string& name, const std::string& other);
  void excludes(const std::string& name, const std::string& other);

  /// Throws Exit when the program is to end.
  void parse(int argc, const char* const* argv);
  /// The same for a program that has operands and the common flags.
  CommonFlags parse_with_common_flags(int argc, const char* const* argv);

  /// Whether an option was on the line that was parsed.
  [[nodiscard]] bool given(const std::string& name) const;

 private:
  std::unique_ptr<CLI::App> app_;
  std::string operands_;
};

/// `text` cut at each `separator`, without the spaces around the pieces.
std::vector<std::string> split(const std::string& text, char separator);

}  // namespace app
