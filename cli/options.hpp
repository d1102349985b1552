// The library's tables of options, as flags.
#pragma once

#include <string>
#include <vector>

#include "cli/flags.hpp"
#include "options/options.hpp"

namespace wmlr::cli {

// Sets the option from the values that its flag was given. Only a list takes more than the last.
void set_from_text(const Option& option, const std::vector<std::string>& values);

void declare_option(Flags& flags, const Option& option);

// The flags of every subcommand that reads a table.
void declare_csv_format(Flags& flags, CsvFormat& format);

}  // namespace wmlr::cli
