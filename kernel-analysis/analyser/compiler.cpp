#include "kernel-analysis/analyser/compiler.hpp"

#include <clang/Basic/DiagnosticLex.h>
#include <clang/Frontend/FrontendAction.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <algorithm>

namespace vcl::analyser {
namespace {

constexpr const char* working_folder = "/build";
constexpr const char* program_file = "<program>";

bool starts_with_any(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](auto start) { return text.starts_with(start); });
}

/// Those of the build's options that change what a source means.
std::vector<std::string> language_flags(const analysis::Request& request) {
  std::vector<std::string> flags{"-cl-std=CL1.2"};
  for (const std::string& option : request.options) {
    if (starts_with_any(option, {"-cl-std=CL1.", "-cl-std=CL2.", "-cl-std=CL3.",
                                 "-cl-single-precision-constant", "-cl-fast-relaxed-math",
                                 "-cl-finite-math-only"})) {
      flags.push_back(option);
    } else if (option.starts_with("-cl-std") ||
               (!starts_with_any(option, {"-cl-", "-w", "-W", "-g", "-O"}) &&
                !is_for_preprocessor(option))) {
      throw Failure("the analyser does not know the option " + option);
    }
  }
  return flags;
}

std::vector<std::string> device_flags(const analysis::Request& request) {
  std::vector<std::string> flags{
      "-triple", request.address_bits == 32 ? "spir-unknown-unknown" : "spir64-unknown-unknown",
      "-D__OPENCL_VERSION__=" + std::to_string(request.opencl_version), "-cl-ext=-all"};
  for (const std::string& extension : request.extensions) {
    flags.push_back("-cl-ext=+" + extension);
    // Clang defines only those that it knows.
    if (extension.starts_with("cl_")) flags.push_back("-D" + extension);
  }
  return flags;
}

llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> files_of(const analysis::Request& request,
                                                         const std::string& source) {
  auto header = llvm::MemoryBuffer::getFile(VCL_CLANG_RESOURCES "/include/opencl-c-base.h");
  if (!header) throw std::runtime_error("Clang's opencl-c-base.h is missing");
  const auto files = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  const auto all = llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(
      request.folder.empty() ? files : llvm::vfs::getRealFileSystem());
  if (!request.folder.empty()) all->pushOverlay(files);
  if (const auto error =
          all->setCurrentWorkingDirectory(request.folder.empty() ? working_folder : request.folder))
    throw std::system_error(error);
  files->addFile("/system/opencl-c-base.h", 0, std::move(*header));
  files->addFile(program_file, 0, llvm::MemoryBuffer::getMemBufferCopy(source));
  for (const auto& [name, text] : request.files) {
    files->addFile(name, 0, llvm::MemoryBuffer::getMemBufferCopy(text));
  }
  return all;
}

}  // namespace

bool is_for_preprocessor(std::string_view option) {
  return starts_with_any(option, {"-D", "-U", "-I", "-isystem", "-iquote", "-include"});
}

std::string place_in_source(std::string_view file, unsigned line) {
  const std::string name(file.substr(file.rfind('/') + 1));
  return (name == program_file ? "line " : name + ':') + std::to_string(line);
}

Compiler::Compiler(const analysis::Request& request, const std::string& source,
                   const std::vector<std::string>& flags) {
  const std::vector<std::string> usual{
      "-x",       "cl",      program_file,      "-nostdsysteminc", "-nobuiltininc",
      "-isystem", "/system", "-Wno-everything", "-Wundef"};
  const std::array lists{usual, device_flags(request), language_flags(request), flags};
  std::vector<const char*> words;
  for (const auto& list : lists) {
    std::ranges::transform(list, std::back_inserter(words), &std::string::c_str);
  }
  clang::DiagnosticsEngine early(new clang::DiagnosticIDs, new clang::DiagnosticOptions, this,
                                 false);
  clang::CompilerInvocation::CreateFromArgs(instance_.getInvocation(), words, early);
  instance_.createDiagnostics(this, false);
  instance_.createFileManager(files_of(request, source));
  instance_.setVerboseOutputStream(std::make_unique<llvm::raw_null_ostream>());
}

void Compiler::run(clang::FrontendAction& action) {
  if (first_error_.empty() && instance_.ExecuteAction(action) && first_error_.empty()) return;
  throw Failure("the analyser cannot compile it: " + first_error_);
}

void Compiler::HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                                const clang::Diagnostic& diagnostic) {
  DiagnosticConsumer::HandleDiagnostic(level, diagnostic);
  if (diagnostic.getID() == clang::diag::warn_pp_undef_identifier) {
    undefined_names.emplace(diagnostic.getArgIdentifier(0)->getName());
  }
  if (level < clang::DiagnosticsEngine::Error || !first_error_.empty()) return;
  llvm::SmallString<128> text;
  diagnostic.FormatDiagnostic(text);
  first_error_ = text.str();
  if (!diagnostic.hasSourceManager()) return;
  const auto place = diagnostic.getSourceManager().getPresumedLoc(diagnostic.getLocation());
  if (place.isValid()) {
    first_error_ += " (" + place_in_source(place.getFilename(), place.getLine()) + ')';
  }
}

}  // namespace vcl::analyser
