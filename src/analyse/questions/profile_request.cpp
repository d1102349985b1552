#include "analyse/questions/profile_request.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "wmlr/error.hpp"

namespace wmlr {

std::string profiled_to_text(const std::vector<ProfiledColumn>& columns) {
  nlohmann::json all = nlohmann::json::array();
  for (const ProfiledColumn& column : columns) {
    all.push_back({{"name", column.name},
                   {"categorical", column.categorical},
                   {"dates", column.dates},
                   {"levels", column.levels},
                   {"fills", column.fills},
                   {"jointly", column.jointly}});
    if (column.origin) {
      all.back()["origin"] = *column.origin;
    }
  }
  return all.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::vector<ProfiledColumn> profiled_from_text(std::string_view text) {
  try {
    std::vector<ProfiledColumn> columns;
    for (const nlohmann::json& fields : nlohmann::json::parse(text)) {
      ProfiledColumn& column = columns.emplace_back();
      fields.at("name").get_to(column.name);
      fields.at("categorical").get_to(column.categorical);
      fields.at("dates").get_to(column.dates);
      fields.at("levels").get_to(column.levels);
      fields.at("fills").get_to(column.fills);
      fields.at("jointly").get_to(column.jointly);
      if (fields.contains("origin")) {
        column.origin = fields.at("origin").get<double>();
      }
    }
    return columns;
  } catch (const nlohmann::json::exception&) {
    throw InputError("the message is malformed");
  }
}

std::string ChancesRequest::to_text() const {
  const nlohmann::json fields{
      {"columns", profiled_to_text(columns)}, {"log_odds", log_odds}, {"squared", squared}};
  return std::string(kOpening) + fields.dump();
}

ChancesRequest ChancesRequest::from_text(std::string_view text) {
  try {
    const nlohmann::json fields = nlohmann::json::parse(text.substr(kOpening.size()));
    return {profiled_from_text(fields.at("columns").get<std::string>()),
            fields.at("log_odds").get<std::vector<double>>(), fields.at("squared").get<bool>()};
  } catch (const nlohmann::json::exception&) {
    throw InputError("the message is malformed");
  }
}

std::string_view cause_of_flag(std::size_t flag) {
  static constexpr std::array<std::string_view, ProfileLayout::kCells + 1> kCauses = {
      "too few of a class's people lack a value for them to be hidden",
      "too few of a class's people have a value, or one that differs from the usual",
      "too few of a class's groups differ in their rows, and the fit's own sums would show them",
      "one person makes up most of a class's mean",
      "one person makes up most of a class's variance",
      "a class has too few people in a level"};
  return kCauses[std::min(flag, ProfileLayout::kCells)];
}

}  // namespace wmlr
