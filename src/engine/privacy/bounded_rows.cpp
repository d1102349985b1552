#include "engine/privacy/bounded_rows.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>

#include "data/table/read_table.hpp"
#include "wmlr/error.hpp"

namespace wmlr::privacy {
namespace {

std::size_t place_of_column(const RawTable& table, const std::string& name) {
  const auto found = std::ranges::find(table.columns, name, &RawColumn::name);
  if (found == table.columns.end()) {
    throw InputError("there is no column " + quote(name));
  }
  return static_cast<std::size_t>(found - table.columns.begin());
}

// One variable's value in a row, or NaN.
class ValueReader {
 public:
  ValueReader(const PublicTerms& terms, std::size_t variable, const RawTable& table)
      : variable_(variable),
        place_(place_of_column(table, terms.plan().variables[variable].columns[0])),
        column_(table.columns[place_]) {
    if (terms.layout->factor_of[variable]) {
      levels_ = terms.facts.levels.at(column_.name);
    } else {
      bounds_ = terms.facts.bounds.at(column_.name);
    }
  }

  std::size_t variable() const { return variable_; }

  double value(const RawBlock& block, std::size_t row) const {
    double cell = block.cell(row, place_);
    if (std::isnan(cell) && !is_word(cell)) {
      return NAN;
    }
    if (!levels_.empty()) {
      const std::optional<std::size_t> level = find_level(column_.text_of(cell), levels_);
      return level ? static_cast<double>(*level) : NAN;
    }
    if (is_word(cell)) {
      const std::string& word = column_.words[word_of(cell)];
      const auto number = column_.declared_text() ? parse_number(word, '.') : std::nullopt;
      cell = number.value_or(truth_value(word).value_or(NAN));
    }
    return std::clamp(cell, bounds_.first, bounds_.second);
  }

 private:
  std::size_t variable_;
  std::size_t place_;
  const RawColumn& column_;
  std::span<const std::string> levels_;
  Interval bounds_;
};

// Calls use(label, row) for each complete row. The label is empty without groups.
void for_each_complete_row(const PublicTerms& terms, const RawTable& table, const auto& use) {
  std::vector<ValueReader> readers;
  for (const std::size_t variable : terms.plan().used) {
    readers.emplace_back(terms, variable, table);
  }
  const std::size_t group = terms.grouped() ? place_of_column(table, terms.specification.group) : 0;
  std::vector<double> values(terms.plan().variables.size());
  std::vector<double> written(terms.row_layout.size());
  for (const RawBlock& block : table.blocks) {
    for (std::size_t row = 0; row < block.rows; ++row) {
      const double label = terms.grouped() ? block.cell(row, group) : 0;
      const bool complete = std::ranges::none_of(readers, [&](const ValueReader& reader) {
        return std::isnan(values[reader.variable()] = reader.value(block, row));
      });
      if (complete && (is_word(label) || !std::isnan(label))) {
        terms.write_row(values, written.data());
        use(terms.grouped() ? table.columns[group].text_of(label) : "", written);
      }
    }
  }
}

}  // namespace

RawTable read_cells(Source source, const std::vector<std::string>& columns,
                    const std::string& person, const ReadOptions& options) {
  if (File* file = std::get_if<File>(&source)) {
    CsvFormat& format = file->format;
    format.decimal = format.decimal.value_or(format.thousands == '.' ? ',' : '.');
    format.skip = format.skip.value_or(0);
    format.quotes = format.quotes.value_or(Quotes::kEnclose);
  }
  std::vector<std::string> names = columns;
  if (!person.empty() && std::ranges::count(names, person) == 0) {
    names.push_back(person);
  }
  const auto choose = [&](const std::vector<std::string>& /*header*/) {
    std::vector<RawColumn> wanted;
    for (const std::string& name : names) {
      wanted.push_back({.name = name, .verbatim = name == person});
      wanted.back().use = name == person ? "labels" : "either";
    }
    return wanted;
  };
  return read_table(source, {names, choose}, options);
}

BoundedRows::BoundedRows(const PublicTerms& terms, std::span<const RawTable> tables) {
  const auto add_person = [this](Origin origin, const std::vector<double>& rows) {
    origins_.push_back(origin);
    cells_.insert(cells_.end(), rows.begin(), rows.end());
    starts_.push_back(cells_.size());
  };
  struct Group {
    std::size_t table;
    std::vector<double> rows = {};
  };
  const bool local = terms.specification.group_scope == GroupScope::kLocal;
  std::map<std::pair<std::size_t, std::string>, Group> groups;
  for (std::size_t place = 0; place < tables.size(); ++place) {
    for_each_complete_row(
        terms, tables[place], [&](const std::string& label, const std::vector<double>& row) {
          if (!terms.grouped()) {
            return add_person({place}, row);
          }
          auto& rows =
              groups.try_emplace({local ? place : 0, label}, Group{place}).first->second.rows;
          if (rows.size() < kMostRowsOfPerson * row.size()) {
            rows.insert(rows.end(), row.begin(), row.end());
          }
        });
  }
  for (const auto& [key, group] : groups) {
    std::uint64_t hash = 0;
    for (const char letter : key.second) {
      hash = scramble(hash + static_cast<unsigned char>(letter));
    }
    add_person({group.table, hash}, group.rows);
  }
}

}  // namespace wmlr::privacy
