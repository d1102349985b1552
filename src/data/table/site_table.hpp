// One source, read once: first described, then turned into a design matrix.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/design.hpp"
#include "data/io/read_options.hpp"
#include "data/table/row_places.hpp"
#include "model/terms.hpp"
#include "wmlr/predict.hpp"

namespace wmlr {

class SiteTable {
 public:
  SiteTable(const Source& source, const Specification& specification, const ReadOptions& options);
  SiteTable(SiteTable&& other) noexcept;
  SiteTable& operator=(SiteTable&& other) noexcept;
  ~SiteTable();

  const Description& description() const;

  // The same rows, with no copy of them, for a model of the same columns. Its description is this
  // table's. Throws InputError if the model has other columns.
  SiteTable for_model(const Specification& specification) const;

  // 32 hexadecimal digits that change with `salt`, and with any cell of a column that is used.
  // The file's name, format and other columns do not count. It is not a cryptographic hash.
  std::string fingerprint(const std::string& salt = {}) const;

  // Where the rows of the designs below came from.
  RowPlaces places() const;

  // Whose each row is, numbered from 0 with no gaps: by ReadOptions::person, or else by the model's
  // column of groups, or else each row is one person's. Rows without a label count as one person's.
  std::vector<std::uint32_t> people() const;

  // How many people have each of the levels of one of the description's factors.
  std::vector<std::size_t> people_in_levels(std::size_t variable,
                                            std::span<const std::uint32_t> people) const;

  // How many people have a row that was dropped for a missing cell, and one with several. Then, for
  // each column in order of name, how many have such a row that lacks it, and one that does not.
  std::vector<std::size_t> people_in_dropped_rows() const;

  // The complete rows, with a column for each variable in use and the response last. A categorical
  // one holds the places of its levels, and a piecewise one the numbers of its pieces.
  Design variable_values(const Schema& schema) const;

  // What a Learner's requests are about: the complete rows, with a column for the argument of each
  // variable that learns. Weights that count copies are kept, and a survey's are not.
  Design arguments(const Schema& schema) const;

  // The complete rows, sorted by group. It frees the table as it goes, so the data is held once.
  Design into_design(const Schema& schema, RowPlaces* places = nullptr) &&;

 private:
  struct Contents;
  explicit SiteTable(const Contents& contents);

  std::unique_ptr<Contents> contents_;
};

// New rows under a fitted model's terms.
struct ScoringRows {
  // The rows whose predictors and class covariates are complete, sorted by group. The response is
  // NaN where the source lacks it. Without the group or weight column, rows count alone and once;
  // a row with a missing label is a group of its own, and a weight here may be 0. Without
  // the column of trials each row is one trial, and its response is NaN.
  Design design;
  std::vector<std::size_t> source_row;  // Per row of the design.
  std::size_t source_rows = 0;
  std::vector<Message> warnings = {};        // Of how the file was read.
  Terms terms = {};                          // Of the design, which has no known classes.
  std::vector<KeptColumn> kept = {};         // Over the rows of the source.
  std::vector<Design> other_responses = {};  // The same rows, for each response after the first.
};

// From a design for each of several responses.
void set_designs(std::vector<Design> designs, ScoringRows& rows);

// Throws InputError, naming the line and the level, on a level that the schema lacks.
ScoringRows read_for_scoring(const Source& source, const Specification& specification,
                             const Schema& schema, const ReadOptions& options,
                             const std::vector<std::string>& keep = {});

// The values that such rows give to some of Model::terms, other than the intercept. The source
// needs only the columns that those use.
Design read_terms(const Table& source, const Specification& specification, const Schema& schema,
                  const std::vector<std::size_t>& terms);

}  // namespace wmlr
