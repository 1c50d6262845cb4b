#pragma once

#include <string>
#include <string_view>

namespace vcl::test {

/// A fresh temporary folder, removed with all that it holds.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& relative) const { return path_ + "/" + relative; }

  /// Both make missing folders on the way, and return the absolute path.
  std::string write(const std::string& relative, std::string_view content) const;
  std::string folder(const std::string& relative) const;

 private:
  std::string path_;
};

/// Empty if the file cannot be read.
std::string read_file(const std::string& path);

}  // namespace vcl::test
