// The English of each message code. message.cpp fills in the facts.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "wmlr/message.hpp"

namespace wmlr {

// Each code's sentence, as a format string. Besides the message's values by name, it may hold:
//   {component} {detail}    Those members.
//   {terms} {term} {other}  All the terms as a short list, the first, and the last; each in quotes.
//   {where} {at}            "place: " and " (place)", or nothing if there is no place.
//   {remedy}                "A or B". What follows a | is left out if there is no remedy.
//   {s} {have}              They agree with the value "count", or else with the number of terms.
const std::map<std::string_view, std::string_view>& wordings();

// A file may hold a code that this release does not know, or lack a value that its wording needs.
// Such a message is worded as its detail alone.
bool can_word(const Message& message);

std::vector<std::string> sentences(const std::vector<Message>& messages,
                                   const OptionStyle& style = as_flag);

}  // namespace wmlr
