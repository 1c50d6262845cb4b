#include "vcl-cli/own_files.hpp"

#include <filesystem>
#include <stdexcept>

namespace vcl::cli {
namespace {

std::string first_beside_us(std::initializer_list<const char*> places, const char* remedy) {
  for (const char* place : places) {
    if (std::filesystem::exists(beside_us(place))) return beside_us(place);
  }
  throw std::runtime_error(beside_us(*places.begin()) + " is missing: " + remedy);
}

}  // namespace

std::string beside_us(const char* relative) {
  return (std::filesystem::canonical("/proc/self/exe").parent_path() / relative).lexically_normal();
}

std::string own_daemon() {
  return first_beside_us({"vcld"}, "install the package vcl-daemon, or build all of VCL");
}

std::string own_library() {
  return first_beside_us({VCL_INSTALLED_LIBRARY_FOLDER "/libvcl.so.1", "../lib/libvcl.so.1"},
                         "build or install all of VCL");
}

}  // namespace vcl::cli
