// vcl-analyser reads a Request on its standard input and writes an Analysis. It is not for people:
// kernel-analysis/summary/client.cpp runs it.
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <sstream>

#include "kernel-analysis/analyser/summarise.hpp"
#include "kernel-analysis/summary/encoding.hpp"

namespace vcl::analyser {
namespace {

constexpr rlim_t most_memory = rlim_t{4} << 30;

// Running out of processor time is a result, and is cached as one. A busy machine is not.
void limit_resources() {
  constexpr unsigned seconds = analysis::max_processor_seconds;
  static const std::string too_slow = analysis::encode(
      analysis::Analysis{"its analysis takes over " + std::to_string(seconds) + " s"});
  std::signal(SIGXCPU,
              [](int) { ::_exit(::write(1, too_slow.data(), too_slow.size()) > 0 ? 0 : 1); });
  std::signal(SIGALRM, SIG_DFL);
  ::alarm(12 * seconds);
  for (const auto& [resource, most] :
       {std::pair{RLIMIT_CPU, rlim_t{seconds}}, {RLIMIT_DATA, most_memory}, {RLIMIT_CORE, 0}}) {
    rlimit limit{};
    ::getrlimit(resource, &limit);
    limit.rlim_cur = std::min(most, limit.rlim_max);
    ::setrlimit(resource, &limit);
  }
}

analysis::Analysis analyse(const analysis::Request& request) {
  try {
    Preprocessed source = preprocess(request);
    llvm::LLVMContext context;
    Compiled program = compile(request, source.text, context);
    return {.kernels = summarise(*program.module),
            .assumptions = std::move(source.assumptions),
            .source_for_parts = std::move(program.source_for_parts)};
  } catch (const Failure& failure) {
    return {failure.what()};
  }
}

}  // namespace
}  // namespace vcl::analyser

int main() try {
  ::closefrom(STDERR_FILENO + 1);  // the program that started us may have left its own open
  vcl::analyser::limit_resources();
  std::ios::sync_with_stdio(false);
  std::ostringstream input;
  input << std::cin.rdbuf();
  const auto request = vcl::analysis::decode_request(input.str());
  if (!request) throw std::runtime_error("only VCL itself runs this program");
  std::cout << vcl::analysis::encode(vcl::analyser::analyse(*request)) << std::flush;
  ::_exit(0);  // LLVM's destructors would take longer than a small analysis
} catch (const std::exception& error) {
  std::cerr << "vcl-analyser: " << error.what() << '\n';
  return 1;
}
