// Messages cross to Python as the JSON that a model file holds. wmlr/_messages.py reads it.
#pragma once

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>

#include <map>
#include <string>
#include <vector>

#include "wmlr/message.hpp"

namespace wmlr::python {

// From an option's name in the library to the name of its argument, where they differ.
using Renamed = std::map<std::string, std::string>;

OptionStyle as_arguments(Renamed renamed);

std::string messages_to_json(const std::vector<Message>& messages);
std::vector<Message> messages_from_json(const std::string& text);

}  // namespace wmlr::python
