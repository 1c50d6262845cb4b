#include "tests/support/scratch.hpp"

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace vcl::test {

Scratch::Scratch()
    : path_(std::filesystem::canonical(std::filesystem::temp_directory_path()) /
            "vcl-test-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), path_);
  }
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string Scratch::write(const std::string& relative, std::string_view content) const {
  const std::filesystem::path file = *this / relative;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream stream(file, std::ios::binary);
  if (!(stream << content).flush()) throw std::runtime_error("cannot write " + file.string());
  return file;
}

std::string Scratch::folder(const std::string& relative) const {
  std::filesystem::create_directories(*this / relative);
  return *this / relative;
}

std::string read_file(const std::string& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

}  // namespace vcl::test
