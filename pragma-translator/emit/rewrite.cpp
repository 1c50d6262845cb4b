#include "pragma-translator/emit/rewrite.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <list>
#include <set>
#include <tuple>

#include "common/text.hpp"

namespace mglc {
namespace {

class Rewriter {
 public:
  Rewriter(const Files& files, std::vector<Edit> edits, Inlining inlining)
      : files_(files), edits_(files.size()), inlined_(files.size(), inlining == Inlining::all) {
    for (Edit& edit : edits) {
      inlined_[edit.extent.file] = true;
      edits_[edit.extent.file].push_back(std::move(edit));
    }
    spread_inlining();
  }

  std::string render(std::size_t index) {
    const File& file = files_[index];
    std::list<Edit> edits = std::move(edits_[index]);
    for (const Extent& once : file.pragmas_once) edits.push_back({once, ""});
    for (const Include& include : file.includes) {
      if (auto text = replacement(include)) edits.push_back({include.directive, std::move(*text)});
    }
    edits.sort([](const Edit& a, const Edit& b) {
      return std::tie(a.extent.begin, a.extent.end) < std::tie(b.extent.begin, b.extent.end);
    });

    std::string text;
    std::size_t copied = file.text.size() - vcl::text::without_bom(file.text).size();
    for (const Edit& edit : edits) {
      if (edit.extent.begin < copied) continue;  // an #include in the middle of an edited call
      text.append(file.text, copied, edit.extent.begin - copied);
      text += edit.text + line_correction(edit);
      copied = edit.extent.end;
    }
    return text.append(file.text, copied);
  }

 private:
  /// A file must be inlined if it includes one that is, also where a guard skipped the include:
  /// the compiler, which never sees that file by its name, would not skip it.
  void spread_inlining() {
    for (bool has_grown = true; has_grown;) {
      has_grown = false;
      for (std::size_t i = files_.size(); i-- > 0;) {
        if (!inlined_[i]) {
          inlined_[i] = std::ranges::any_of(
              files_[i].includes, [this](const Include& include) { return is_replaced(include); });
          has_grown |= inlined_[i];
        }
        if (inlined_[i]) has_grown |= identities_.insert(files_[i].identity).second;
      }
    }
  }

  [[nodiscard]] bool is_replaced(const Include& include) const {
    return include.entered ? inlined_[*include.entered] : identities_.contains(include.identity);
  }

  std::optional<std::string> replacement(const Include& include) {
    if (is_replaced(include)) {
      if (!include.entered) return "";
      // The second newline ends a last line that was continued, or had no end.
      return line_marker(1, files_[*include.entered].name) + render(*include.entered) + "\n\n";
    }
    // The text moves away from its neighbours. A header name has no escapes, so none are added.
    if (include.is_beside && include.path.find_first_of("\"\n") == std::string::npos) {
      return fmt::format("#include \"{}\"", include.path);
    }
    return std::nullopt;
  }

  /// What must follow an edit for the text after it to be on its old line.
  static std::string line_correction(const Edit& edit) {
    const Extent& extent = edit.extent;
    const auto added = static_cast<unsigned>(std::ranges::count(edit.text, '\n'));
    const unsigned removed = extent.last_line - extent.first_line;
    if (added <= removed && edit.text.find("#line") == std::string::npos) {
      std::string padding(removed - added, '\n');
      return padding;
    }
    return (edit.text.ends_with('\n') ? "" : "\n") + line_marker(extent.last_line, extent.name);
  }

  const Files& files_;
  std::vector<std::list<Edit>> edits_;
  std::vector<bool> inlined_;
  std::set<unsigned> identities_;
};

}  // namespace

std::string rewrite(const Files& files, std::vector<Edit> edits, Inlining inlining) {
  return Rewriter(files, std::move(edits), inlining).render(0);
}

std::string quoted(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || (c == '?' && literal.back() == '?')) {
      literal += {'\\', c};
    } else if (static_cast<unsigned char>(c) < ' ') {
      literal += fmt::format("\\{:03o}", c);
    } else {
      literal += c;
    }
  }
  return literal + '"';
}

std::string raw_string(const std::string& text) {
  std::string delimiter = "cl";
  for (int i = 0; text.find(")" + delimiter + '"') != std::string::npos; ++i) {
    delimiter = fmt::format("cl{}", i);
  }
  return fmt::format("R\"{0}(\n{1}){0}\"", delimiter, text);
}

std::string line_marker(unsigned line, std::string_view file) {
  return fmt::format("#line {} {}\n", line, mglc::quoted(file));
}

}  // namespace mglc
