// What the table tests share: scratch files, and sources turned into plain rows.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "data/table/site_table.hpp"
#include "engine/sites/learner.hpp"
#include "engine/sites/local_federation.hpp"
#include "wmlr/error.hpp"

namespace wmlr::tables {

using Names = std::vector<std::string>;
using Rows = std::vector<std::vector<double>>;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

inline std::string scratch(const std::string& name) {
  static const struct Folder {
    std::filesystem::path path =
        std::filesystem::temp_directory_path() / ("wmlr-tables-" + std::to_string(getpid()));
    Folder() { std::filesystem::create_directories(path); }
    ~Folder() { std::filesystem::remove_all(path); }
  } folder;
  return folder.path / name;
}

inline File file(const std::string& bytes, const std::string& name = "data.csv",
                 const CsvFormat& format = {}) {
  std::filesystem::remove(scratch(name));  // An earlier test may still map it.
  std::ofstream(scratch(name), std::ios::binary) << bytes;
  return {scratch(name), format};
}

inline std::string bytes_of(const std::string& path) {
  std::ifstream stream(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(stream), {}};
}

inline Rows rows_of(const Design& design) {
  Rows rows(design.rows());
  for (std::size_t row = 0; row < design.rows(); ++row) {
    for (std::size_t column = 0; column < design.columns(); ++column) {
      rows[row].push_back(design.at(row, column));
    }
  }
  return rows;
}

struct Loaded {
  std::vector<Description> sites;
  Schema schema;
  Terms terms;
  std::vector<Design> designs;
  Rows rows;  // Of all sites.
};

inline Loaded load_all(const std::vector<Source>& sources, const Specification& specification,
                       std::size_t threads = 1) {
  Loaded loaded;
  std::vector<SiteTable> sites;
  for (const Source& source : sources) {
    loaded.sites.push_back(
        sites.emplace_back(source, specification, ReadOptions{threads}).description());
  }
  loaded.schema = agree(specification, loaded.sites);
  Learner learner(make_plan(specification, loaded.schema.dot_columns));
  while (!learner.done()) {
    learner.accept(LocalArguments(sites, loaded.schema, Workers(threads)).sum(learner.request()));
  }
  loaded.schema.learned = learner.learned();
  loaded.terms = expand_terms(specification, loaded.schema);
  for (SiteTable& site : sites) {
    const Rows rows =
        rows_of(loaded.designs.emplace_back(std::move(site).into_design(loaded.schema)));
    loaded.rows.insert(loaded.rows.end(), rows.begin(), rows.end());
  }
  return loaded;
}

inline Loaded load(const std::string& text, const Specification& specification,
                   const CsvFormat& format = {}) {
  return load_all({file(text, "data.csv", format)}, specification);
}

// The message of the InputError that `action` throws.
template <typename Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(accepted)";
}

inline std::string refusal(const std::string& text, const Specification& specification,
                           const CsvFormat& format = {}) {
  return error_of([&] { load(text, specification, format); });
}

}  // namespace wmlr::tables
