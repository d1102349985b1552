// Each subcommand has a file, in which one function declares its flags and what it runs.
#pragma once

#include <string>
#include <vector>

#include "cli/flags.hpp"
#include "cli/run.hpp"
#include "wmlr/data.hpp"

namespace wmlr::cli {

void declare_check(Flags& program, const Cluster* cluster);
void declare_completion(Flags& program);
void declare_convert(Flags& program);
void declare_fit(Flags& program, const Cluster* cluster);
void declare_predict(Flags& program);
void declare_questions(Flags& program);
void declare_simulate(Flags& program);
void declare_reproduce(Flags& program);

// Each file as one site.
std::vector<Source> sources_of(const std::vector<std::string>& files, const CsvFormat& format);

// Throws InputError in a build without MPI.
const Cluster& required(const Cluster* cluster);

}  // namespace wmlr::cli
