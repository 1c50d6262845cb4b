// The flags that say how to read CSV.
#pragma once

#include <stdexcept>
#include <string>

#include "mgl-programs/common/command_line.hpp"
#include "mgl-programs/formats/table.hpp"

namespace app {

inline void add_table_flags(CommandLine& line, TableOptions& options) {
  line.option("--columns", "LIST", "CSV columns, by name or from 1; by default all with numbers",
              [&](const std::string& text) {
                for (const std::string& name : split(text, ',')) options.columns.push_back(name);
              });
  line.option("--delimiter", "CHARACTER", "Between CSV cells, or 'tab'; by default it is found",
              [&](const std::string& text) {
                const bool tab = text == "tab" || text == "\\t";
                if (!tab && (text.size() != 1 || text.find_first_of("\"\r\n") == 0)) {
                  throw std::invalid_argument("one character, or 'tab'");
                }
                options.delimiter = tab ? '\t' : text[0];
              });
  line.option("--decimal", "CHARACTER", "The CSV's decimal mark; by default it is found",
              [&](const std::string& text) {
                if (text != "." && text != ",") throw std::invalid_argument("'.' or ','");
                options.decimal = text[0];
              });
  line.flag("--header", "The CSV has a row of names, though they look like numbers",
            [&] { options.header = true; });
  line.flag("--no-header", "The CSV has no row of names", [&] { options.header = false; });
  line.flag("--skip-bad-rows", "Leave out CSV rows that lack a number, and do not fail",
            [&] { options.skip_bad_rows = true; });
}

}  // namespace app
