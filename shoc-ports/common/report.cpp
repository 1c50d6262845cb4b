#include "shoc-ports/common/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

namespace shoc {
namespace {

using Json = nlohmann::ordered_json;

constexpr int json_format = 1;  // goes up when a field changes its meaning or is removed

const char* word_for(Verdict verdict) {
  return std::array{"passed", "failed", "skipped"}.at(static_cast<std::size_t>(verdict));
}

Timing median(std::vector<Timing> passes) {
  const auto middle = passes.begin() + std::ssize(passes) / 2;
  std::ranges::nth_element(passes, middle, {}, &Timing::total);
  return *middle;
}

double gflops(const Result& result, double seconds) {
  return result.flops == 0 ? 0 : result.flops / seconds / 1e9;
}

Json json_of(const Timing& pass) {
  return {{"upload", pass.upload},
          {"compute", pass.compute},
          {"download", pass.download},
          {"total", pass.total()}};
}

Json json_of(const Result& result) {
  const Timing typical = median(result.passes);
  Json json = {{"precision", result.precision},
               {"check", word_for(result.check)},
               {"gflops", gflops(result, typical.compute)},
               {"gflops_with_transfers", gflops(result, typical.total())},
               {"seconds", json_of(typical)}};
  for (const auto& [name, value] : result.problem) json["problem"][name] = value;
  for (const Timing& pass : result.passes) json["passes"].push_back(json_of(pass));
  return json;
}

}  // namespace

std::string as_table(const Report& report) {
  constexpr const char* row = "{:<9}  {:>9}  {:>14}  {:>9}  {:<7}  {}\n";
  std::string text = fmt::format("{} on {} device{}, with {}\n\n", report.program,
                                 report.devices.size(), report.devices.size() == 1 ? "" : "s",
                                 report.shoc_kernel ? "SHOC's kernel file" : "its own kernels");
  text += fmt::format(row, "precision", "GFLOP/s", "with transfers", "seconds", "check", "problem");
  for (const Result& result : report.results) {
    const Timing typical = median(result.passes);
    std::string problem;
    for (const auto& [name, value] : result.problem) problem += fmt::format("{}={} ", name, value);
    text +=
        fmt::format(row, result.precision, fmt::format("{:.2f}", gflops(result, typical.compute)),
                    fmt::format("{:.2f}", gflops(result, typical.total())),
                    fmt::format("{:.4f}", typical.total()), word_for(result.check),
                    fmt::format("{}passes={}", problem, result.passes.size()));
  }
  return text;
}

std::string as_json(const Report& report) {
  Json json = {{"format", json_format},
               {"program", report.program},
               {"kernels", report.shoc_kernel ? "shoc" : "own"}};
  for (const MGL::DeviceInfo& device : report.devices) {
    json["devices"].push_back({{"name", device.name}, {"node", device.node}});
  }
  for (const Result& result : report.results) json["results"].push_back(json_of(result));
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string describe(const std::vector<MGL::DeviceInfo>& devices) {
  std::string text;
  for (int index = 0; const MGL::DeviceInfo& device : devices) {
    text += fmt::format("device {}: {}{}{}, {} MiB, {}\n", index++, device.name,
                        device.node.empty() ? "" : " on ", device.node, device.memory >> 20U,
                        device.double_precision ? "single and double" : "single only");
  }
  return text;
}

std::string describe(const Timing& pass) {
  return fmt::format("upload {:.4f} s, compute {:.4f} s, download {:.4f} s\n", pass.upload,
                     pass.compute, pass.download);
}

}  // namespace shoc
