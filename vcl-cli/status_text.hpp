// The two forms of `vcl status`. docs/cli.md describes both.
#pragma once

#include "vcl-cli/survey.hpp"

namespace vcl::cli {

std::string status_tables(const std::vector<NodeReport>& reports);
std::string status_json(const std::vector<NodeReport>& reports);

}  // namespace vcl::cli
