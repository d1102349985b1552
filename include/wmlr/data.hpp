// Where rows come from, and which of their columns a model uses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "wmlr/message.hpp"

namespace wmlr {

/// What becomes of a row that holds the sums of other rows.
enum class TotalRows : std::uint8_t { kDrop, kKeep };

/// Whether quotes enclose cells, which may then span lines, or are characters like any other.
enum class Quotes : std::uint8_t { kEnclose, kText };

/// Of dates such as 01/02/2024.
enum class DateOrder : std::uint8_t { kDayFirst, kMonthFirst };

/// How a table is written. What is left unset is read off the file, or refused as ambiguous.
struct CsvFormat {
  std::optional<char> delimiter = {};
  std::optional<char> decimal = {};
  std::optional<std::size_t> skip = {};  ///< Lines above the header.
  /// Spellings of a missing cell, beyond the usual ones: "-999", or "age=99" for one column.
  std::vector<std::string> missing = {};
  std::string encoding = {};  ///< As iconv names it. Empty means UTF-8.
  /// Values that only look like codes for a missing cell, written as in `missing`.
  std::vector<std::string> real = {};
  std::optional<TotalRows> totals = {};
  std::optional<Quotes> quotes = {};
  std::optional<DateOrder> date_order = {};
  std::optional<char> thousands = {};  ///< The mark between groups of three digits.
  std::string sheet = {};              ///< Of a workbook.
};

/// A table on disk: CSV, which may be compressed, or a file that convert() wrote. The path "-" is
/// standard input.
struct File {
  std::string path;
  CsvFormat format = {};
};

/// A view of the caller's numbers: row i is values[i * stride]. NaN is a missing cell.
struct Numbers {
  const double* values = nullptr;
  std::ptrdiff_t stride = 1;
};

/// A categorical column: row i is levels[codes[i]]. A negative code is a missing cell.
struct Labels {
  std::vector<std::int32_t> codes;
  std::vector<std::string> levels;
  bool own_order = false;   ///< The user chose this order, so a fit warns if it takes another base.
  bool plain_text = false;  ///< Nobody declared it categorical, so it may hold dates.
};

struct Column {
  std::string name;
  std::variant<Numbers, Labels> cells;
  bool dates = false;  ///< Its numbers are dates, as days since 1970-01-01.
};

/// A table in memory. Its numbers must outlive the call that reads it.
struct Table {
  std::string name;  ///< What messages call it.
  std::size_t rows = 0;
  std::vector<Column> columns;
  CsvFormat format = {};  ///< Only `missing`, `real`, `totals` and `date_order` apply.
};

/// One site's rows.
using Source = std::variant<File, Table>;

/// What makes rows share one class.
enum class GroupScope : std::uint8_t {
  kGlobal,     ///< A label of the group column, which may appear at one site only.
  kLocal,      ///< A label of the group column within one site.
  kWholeSite,  ///< The site itself; there is no group column.
};

/// The role of each column. An empty string means none.
struct Specification {
  std::string formula;             ///< "y ~ a + b", in R's notation.
  std::string class_formula = {};  ///< "~ c + d": what the class weights depend on.
  std::string shared = {};         ///< "a + b": terms whose coefficients all components share.
  std::string row_weights = {};    ///< A column that counts how often each row occurs.
  std::string group = {};          ///< A column whose equal labels share one class.
  GroupScope group_scope = GroupScope::kGlobal;
  std::string group_weights = {};     ///< A column that counts how often each group occurs.
  std::string sampling_weights = {};  ///< A column of survey weights, of rows or else of groups.

  /// Such as "normal", "t", "lognormal" or "poisson". docs/families.md lists them all.
  std::string family = "normal";
  std::string offset = {};  ///< A column that is added to the linear predictor.
  std::string trials = {};  ///< A column with a binomial's trials, which are 1 without it.
  std::string random = {};  ///< "~ 1 + t": normal random effects of each group within its class.
  std::optional<double> point_mass = {};  ///< One more class, whose response is exactly this.
  std::string nested = {};  ///< "a@1; b@2,3": only these components have the term, and share it.
  std::string start_classes = {};  ///< A column of known classes, from which the fit starts.

  std::string sigma_formula = {};  ///< "~ a + b": log σ is linear in these terms.

  /// A continuous response at or beyond a limit is only known to be so.
  std::optional<double> lower_limit = {};
  std::optional<double> upper_limit = {};

  /// The step to which a continuous response was rounded, or 0 if it is exact. Without this or a
  /// limit, a fit that seeks classes sets all three for a rating.
  std::optional<double> rounded_to = {};

  bool zero_inflated = false;  ///< Any row's count may be an extra zero, whatever its class.

  /// Of an ordinal response, from the lowest up. A fit finds them if they are numbers or ordered.
  std::vector<std::string> levels = {};

  /// "bend(a) + bend(b, 4)": curves that all components share. They leave the straight part of each
  /// variable to the formula, so its coefficients keep their meaning.
  std::string bends = {};

  /// A column of times. The noise of a group's rows is then correlated, and less so the further
  /// apart they are.
  std::string serial = {};

  /// Further responses that share the classes, and are independent within one. Each takes its
  /// class formula, weights, groups and known classes from this specification.
  std::vector<Specification> other_responses = {};
  /// The columns of those among several responses that count once for each group, as Surv() does.
  std::vector<std::string> per_group = {};

  /// As sigma_formula, for the family's other parameters by name, such as {"theta", "~ a + b"}.
  /// Each is linear on the scale of its link. Among several responses, "theta[y]" is that of y
  /// alone.
  std::map<std::string, std::string> parameter_formulas = {};

  /// The ends between which the beta family's response lies, if they are not 0 and 1.
  std::optional<double> scale_min = {};
  std::optional<double> scale_max = {};

  bool operator==(const Specification&) const = default;
};

/// A categorical variable's levels: in the order of their codes if a Stata or SPSS file gave them
/// any, and otherwise in byte order. The first is the base level.
struct Factor {
  std::string variable;
  std::vector<std::string> levels;
};

/// What a variable such as poly(x, 3), ns(x, df = 4) or scale(x) took from the rows of a fit.
/// docs/model-file.md gives the formulas.
struct Learned {
  std::string variable;
  std::vector<double> centres = {};
  std::vector<double> scales = {};
  std::vector<double> knots = {};  ///< Rising, from one boundary to the other.

  bool operator==(const Learned&) const = default;
};

/// What the sites agreed on. With a Specification, it fixes the terms.
struct Schema {
  std::vector<std::string> dot_columns;  ///< What "." stands for.
  std::vector<Factor> factors;
  std::vector<Learned> learned = {};
  /// The columns that held dates. Unset in a model whose file does not say.
  std::optional<std::vector<std::string>> date_columns = {};
};

struct Conversion {
  std::size_t rows = 0;
  std::vector<std::string> columns;
  std::vector<Message> warnings;
};

/// Stores a table in a binary file. A File with that path is mapped, so it may exceed memory.
/// Without a formula every column is kept; with one, those that the specification uses.
/// On an error, an earlier file at `path` stays as it was.
Conversion convert(const Source& source, const std::string& path,
                   const Specification& specification = {}, std::size_t threads = 0);

}  // namespace wmlr
