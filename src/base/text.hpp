// Users' text: its encoding, its numbers, and how a message shows it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace wmlr {

// Reads the number that starts at `first`, and returns its end, or nullptr.
const char* scan_number(const char* first, const char* last, char decimal, double& value);

// The whole of `text` as a number, which may be infinite or NaN.
std::optional<double> parse_number(std::string_view text, char decimal);

// The same, with whichever decimal mark the text holds.
std::optional<double> parse_number(std::string_view text);

// The shortest text that reads back as `value`: the name of a numeric level.
std::string number_label(double value);

bool is_utf8(std::string_view text);  // And has no NUL.
std::string lower_case(std::string_view text);
std::string_view trim_blanks(std::string_view text);

// As a cell of a CSV file. Text that a spreadsheet would run as a formula gets an apostrophe first.
std::string csv_cell(std::string_view text);

// For a message: in quotes, cut short, and with nothing that a terminal would obey.
std::string quote(std::string_view text);

}  // namespace wmlr
