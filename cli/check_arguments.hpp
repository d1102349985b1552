// The flags and outputs of a check, whichever engine carries its rounds.
#pragma once

#include <string>
#include <vector>

#include "wmlr/check.hpp"

namespace wmlr::cli {

struct CheckArguments {
  std::string model_path;
  std::vector<std::string> files;
  CsvFormat format;
  CheckOptions options;
  std::string report_path;
  bool json = false;
  bool quiet = false;
  bool mpi = false;
};

// Reads the model, and refuses all that can be refused before the work.
Model prepare_check(const CheckArguments& arguments);

// Writes any page, then prints the result and the warnings.
void deliver_check(const Check& result, const CheckArguments& arguments);

}  // namespace wmlr::cli
