#include "messages.hpp"

#include <nanobind/stl/vector.h>

#include <exception>
#include <string_view>

#include "base/wording.hpp"
#include "bindings.hpp"
#include "model/file/json.hpp"
#include "wmlr/error.hpp"

namespace wmlr::python {
namespace {

// A message may quote a path or a cell that is not UTF-8.
nb::object decoded(std::string_view text) {
  return nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "backslashreplace");
}

// The error names flags, as the command does, until naming_arguments() words it again.
void raise_as(const char* name, const Error& error) {
  const nb::object type = nb::module_::import_("wmlr._errors").attr(name);
  const nb::object raised = type(decoded(error.what()));
  raised.attr("code") = error.message().code;
  raised.attr("_marked") = decoded(error.marked());
  PyErr_SetObject(type.ptr(), raised.ptr());
}

}  // namespace

OptionStyle as_arguments(Renamed renamed) {
  return [renamed = std::move(renamed)](NamedOption option) {
    if (const auto other = renamed.find(option.name); other != renamed.end()) {
      option.name = other->second;
    }
    return as_argument(option);
  };
}

std::string messages_to_json(const std::vector<Message>& messages) {
  return json::Writer::encode(messages).dump(-1, ' ', false,
                                             json::Written::error_handler_t::replace);
}

std::vector<Message> messages_from_json(const std::string& text) {
  const nlohmann::json parsed = {{"messages", nlohmann::json::parse(text)}};
  std::vector<Message> messages;
  json::Reading reading;
  json::Reader(parsed, reading)("messages", messages);
  return messages;
}

void bind_messages(nb::module_& module) {
  module.def(
      "sentences",
      [](const std::string& messages, const Renamed& renamed) {
        return sentences(messages_from_json(messages), as_arguments(renamed));
      },
      "messages"_a, "renamed"_a);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const InputError& error) {
      raise_as("InputError", error);
    } catch (const FitError& error) {
      raise_as("FitError", error);
    } catch (const Error& error) {
      raise_as("Error", error);
    }
  });
}

}  // namespace wmlr::python
