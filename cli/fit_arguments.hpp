// The flags and outputs of a fit, whichever engine carries its rounds.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "cli/flags.hpp"
#include "estimate/privacy/private_fit.hpp"
#include "wmlr/check.hpp"
#include "wmlr/fit.hpp"

namespace wmlr::cli {

struct FitArguments : FitSettings {
  std::vector<std::string> files;
  CsvFormat format;
  privacy::PrivacyOptions privacy;
  // The models that flags name. Under MPI only the leader need have them, so they are read later.
  std::vector<std::pair<std::string, Option>> saved_models;
  std::string model_path;
  std::string report_path;
  bool json = false;
  bool quiet = false;
  bool mpi = false;
  bool check = false;
};

// All the flags but those of the files. An engine that refuses bootstraps does not offer them.
void declare_fit_flags(Flags& flags, FitArguments& arguments, bool bootstraps = true);

// Reads the saved models, and refuses all that can be refused before the work.
void prepare_fit(FitArguments& arguments);

// Writes the files that were asked for, then prints the result and the warnings.
// `run_check` is called only under --check.
void deliver_fit(const Fit& result, const FitArguments& arguments,
                 const std::function<Check()>& run_check = {});

}  // namespace wmlr::cli
