#include "vcl-icd/source/bundle.hpp"

#include <algorithm>
#include <deque>
#include <fstream>
#include <functional>
#include <map>
#include <optional>
#include <set>

#include "common/build_options.hpp"
#include "vcl-icd/source/directives.hpp"
#include "vcl-icd/source/macros.hpp"
#include "vcl-icd/source/mirror.hpp"

namespace vcl::source {
namespace bundling {

namespace fs = std::filesystem;

/// Empty if there is no such folder.
fs::path real_folder(const fs::path& folder) {
  std::error_code ignored;
  return fs::canonical(folder, ignored);
}

/// Finds a build's headers, then lays them out and edits the build to match. Tokens point into the
/// texts that it holds, so those stay where they are until the end.
class Bundler {
 public:
  Bundler(const Build& build, const std::string& working_folder)
      : build_(build),
        options_(parse_options(build.options)),
        working_{real_folder(working_folder)} {
    for (const Option& option : options_) read_option(option);
    scan(build.source, {});
    for (const File& header : build.embedded_headers) scan(header.text, {});

    // A new header may define a macro that an earlier #include line uses.
    for (std::size_t known = SIZE_MAX; known != headers_.size();) {
      known = headers_.size();
      for (std::size_t next = 0; next < includes_.size();) follow(includes_[next++]);  // it grows
    }
  }

  bool found_nothing() const { return headers_.empty(); }
  bool found_all() const { return std::ranges::all_of(includes_, &Include::found); }

  Bundle bundle() const {
    Mirror mirror;
    for (const auto& [path, text] : headers_) mirror.add_header(path, edited(text));
    for (const auto& [folder, hit] : neighbours_) mirror.link(folder, hit);

    Bundle result{{edited(build_.source), edited_options(mirror)}};
    for (const File& header : build_.embedded_headers) {
      result.build.embedded_headers.push_back({header.name, edited(header.text)});
    }
    result.files = std::move(mirror).files();

    // PoCL's cache sees what is included, but some drivers' caches see only source and options.
    std::size_t digest = 0;
    for (const File& file : result.files) {
      digest = digest * 31 + std::hash<std::string>()(file.name + '\0' + file.text);
    }
    result.build.options += " -I . -D VCL_HEADERS_DIGEST=" + std::to_string(digest);
    return result;
  }

 private:
  struct SearchFolder {
    fs::path path;
    std::vector<Hit> hits;
  };

  struct Include {
    Tokens operand;
    fs::path folder;  ///< of the header that has it; empty for the build's own texts
    bool settled = false;
    bool found = false;
  };

  /// Text made from an option, which has the same slashes in the same order.
  struct OptionText {
    const Option* option;
    std::string text;
  };

  void read_option(const Option& option) {
    if (option.adds_search_folder() && !option.value.empty()) {
      search_[&option] = {real_folder(working_.path / option.value)};
    } else if (option.flag == "-include") {
      includes_.push_back({tokenize_line(keep(option, '"' + option.value + '"'))});
    } else if (option.flag == "-D") {
      define(option, option.value);
      // PoCL and Oclgrind drop the quotes of -DNAME="file.h", and other drivers keep them.
      const std::string typed = build_.options.substr(option.offset, option.size);
      const std::size_t quote = typed.find("=\"");
      if (quote != std::string::npos && typed.ends_with('"')) {
        define(option, option.value.substr(0, option.value.find('=')) + typed.substr(quote));
      }
    }
  }

  void define(const Option& option, std::string text) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos) text += " 1";
    if (equals != std::string::npos) text[equals] = ' ';
    scan(keep(option, "#define " + text), {});
  }

  const std::string& keep(const Option& option, std::string text) {
    option_texts_.push_back({&option, std::move(text)});
    return option_texts_.back().text;
  }

  void scan(std::string_view text, const fs::path& folder) {
    Directives found = find_directives(text);
    for (const auto& [name, rest] : found.definitions) macros_.define(name, rest);
    for (Tokens& operand : found.includes) includes_.push_back({std::move(operand), folder});
  }

  void follow(Include& include) {
    if (include.settled) return;
    include.settled = std::ranges::none_of(include.operand, &Token::is_identifier);
    for (const HeaderName& name : macros_.expand(include.operand)) {
      if (name.path.starts_with('/')) {
        if (!look_beside("/", name.path)) continue;
        absolute_names_.insert(name.origin);
        include.found = true;
        continue;
      }
      const bool beside = !include.folder.empty() && look_beside(include.folder, name.path);
      const bool embedded =
          std::ranges::count(build_.embedded_headers, name.path, &File::name) != 0;
      if (embedded || search(name.path) || beside) include.found = true;
    }
  }

  bool search(const std::string& name) {
    std::optional<bool>& found = searched_[name];
    if (found) return *found;
    found = look_in(working_, name);
    for (auto& [option, folder] : search_) {
      if (look_in(folder, name)) found = true;
    }
    return *found;
  }

  bool look_beside(const fs::path& folder, const std::string& name) {
    const auto [known, fresh] = looked_beside_.try_emplace({folder, name}, false);
    if (const auto hit = fresh ? find(folder, name) : std::nullopt) {
      neighbours_.emplace_back(folder, *hit);
      known->second = true;
    }
    return known->second;
  }

  bool look_in(SearchFolder& folder, const std::string& name) {
    const auto hit = find(folder.path, name);
    if (hit) folder.hits.push_back(*hit);
    return hit.has_value();
  }

  std::optional<Hit> find(const fs::path& folder, const std::string& name) {
    const fs::path path = folder / name;
    std::error_code not_a_file;
    const std::size_t size = fs::file_size(path, not_a_file);
    if (folder.empty() || not_a_file || name.find('\0') != std::string::npos) return std::nullopt;
    Hit hit{name, real_folder(path.parent_path()) / path.filename()};
    if (headers_.contains(hit.header)) return hit;

    bytes_ += size;
    if (bytes_ > max_header_bytes || headers_.size() == max_headers) {
      throw LimitError("with " + hit.header.native() +
                       ", this program's headers pass the limit of " + std::to_string(max_headers) +
                       " files or " + std::to_string(max_header_bytes >> 20U) + " MiB");
    }
    std::string text(size, '\0');
    std::ifstream stream(path, std::ios::binary);
    if (!stream.read(text.data(), std::ssize(text))) return std::nullopt;
    scan(headers_[hit.header] = std::move(text), hit.header.parent_path());
    return hit;
  }

  /// The offsets in `text` at which the absolute name of some header starts.
  std::vector<std::size_t> absolute_names_in(const std::string& text) const {
    std::vector<std::size_t> offsets;
    const auto last = absolute_names_.lower_bound(text.data() + text.size());
    for (auto name = absolute_names_.lower_bound(text.data()); name != last; ++name) {
      offsets.push_back(static_cast<std::size_t>(*name - text.data()));
    }
    return offsets;
  }

  std::string edited(const std::string& text) const {
    std::string result;
    std::size_t copied = 0;
    for (const std::size_t offset : absolute_names_in(text)) {
      result.append(text, copied, offset - copied).append(mirror_prefix);
      copied = offset;
    }
    return result.append(text, copied);
  }

  /// Keeps the user's quoting, which each driver reads in its own way.
  std::string edited(const Option& option) const {
    std::set<std::ptrdiff_t> slashes;
    for (const auto& [owner, text] : option_texts_) {
      if (owner != &option) continue;
      for (const std::size_t offset : absolute_names_in(text)) {
        slashes.insert(std::count(text.data(), text.data() + offset, '/'));
      }
    }
    std::string result;
    std::ptrdiff_t slash = 0;
    for (const char c : build_.options.substr(option.offset, option.size)) {
      if (c == '/' && slashes.contains(slash++)) result += mirror_prefix;
      result += c;
    }
    return result;
  }

  /// A folder in which nothing was found stays as it was typed: the node may have it.
  std::string edited_options(Mirror& mirror) const {
    const std::string above = mirror.add_working_folder(working_.hits);
    std::string result = above.empty() ? "" : " -I " + above;
    for (const Option& option : options_) {
      const auto folder = search_.find(&option);
      if (folder != search_.end() && !folder->second.hits.empty()) {
        result += " " + option.flag + " " +
                  mirror.add_search_folder(folder->second.path, folder->second.hits);
      } else {
        result += " " + edited(option);
      }
    }
    return result;
  }

  const Build& build_;
  const std::vector<Option> options_;
  std::deque<OptionText> option_texts_;
  Macros macros_;
  std::deque<Include> includes_;

  SearchFolder working_;
  std::map<const Option*, SearchFolder> search_;
  std::map<std::string, std::optional<bool>> searched_;             ///< and whether it was found
  std::map<std::pair<fs::path, std::string>, bool> looked_beside_;  ///< and whether it was there

  std::map<fs::path, std::string> headers_;
  std::size_t bytes_ = 0;
  std::vector<std::pair<fs::path, Hit>>
      neighbours_;                        ///< found from their includer's folder, or "/"
  std::set<const char*> absolute_names_;  ///< where each was typed
};

bool may_include(const Build& build) {
  const auto has_keyword = [](const std::string& text) {
    return text.find("include") != std::string::npos || text.find("import") != std::string::npos;
  };
  return has_keyword(build.source) || has_keyword(build.options);
}

}  // namespace bundling

Bundle make_bundle(Build build, const std::string& working_folder) {
  if (bundling::may_include(build)) {
    const bundling::Bundler bundler(build, working_folder);
    Bundle bundle = bundler.found_nothing() ? Bundle{build} : bundler.bundle();
    bundle.complete = bundler.found_all();
    return bundle;
  }
  return {std::move(build)};
}

}  // namespace vcl::source
