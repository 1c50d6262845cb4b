#include "vcl-wire/config/icd_files.hpp"

#include <filesystem>
#include <set>

#include "common/error.hpp"
#include "common/files.hpp"
#include "common/text.hpp"

namespace vcl {

bool Registration::is_vcl() const {
  if (library.empty()) return std::filesystem::path(place).stem() == "vcl";
  return std::filesystem::path(library).filename().string().starts_with("libvcl.");
}

std::string vendors_place(const process::Variables& environment) {
  for (const char* name : {"OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"}) {
    if (environment.contains(name) && !environment.at(name).empty()) return environment.at(name);
  }
  return "/etc/OpenCL/vendors";
}

std::vector<Registration> registered_drivers(const process::Variables& environment) {
  namespace fs = std::filesystem;
  const fs::path place = vendors_place(environment);
  std::error_code error;
  if (place.filename().string().find(".so") != std::string::npos && place.extension() != ".icd" &&
      !fs::is_directory(place, error)) {
    return {{"OCL_ICD_VENDORS", place}};
  }

  std::set<fs::path> files{place};
  for (fs::directory_iterator entry(place, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    files.insert(entry->path());
  }
  std::vector<Registration> found;
  if (error == std::errc::permission_denied) found.push_back({place, ""});
  for (const fs::path& file : files) {
    if (file.extension() != ".icd") continue;
    try {
      const auto content = read_small_file(file, 4096);
      if (content) found.push_back({file, std::string(text::trim(content->text))});
    } catch (const ConfigError&) {
      found.push_back({file, ""});
    }
  }
  return found;
}

}  // namespace vcl
