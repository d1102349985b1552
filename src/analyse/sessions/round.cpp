// The messages as bytes. They are CBOR, with each struct in its form of engine/sites/wire.hpp.
#include "analyse/sessions/round.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "engine/sites/wire.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

using Cbor = nlohmann::json;

constexpr const char* kMalformedMessage = "the message is malformed, or of another release of wmlr";

std::string bytes_of(const Cbor& message) {
  std::string bytes;
  Cbor::to_cbor(message, bytes);
  return bytes;
}

auto read_message(std::string_view bytes, const auto& read) {
  try {
    return read(Cbor::from_cbor(bytes));
  } catch (const Cbor::exception&) {
    throw InputError(kMalformedMessage);
  }
}

Cbor message_of(const Task& task) {
  Cbor message{{"kind", task.kind}, {"requests", Cbor::array()}};
  for (const Request& request : task.requests) {
    const std::string packed = pack_numbers(encode(request));
    message["requests"].push_back(Cbor::binary({packed.begin(), packed.end()}));
  }
  if (task.seed) {
    message["seed"] = *task.seed;
  }
  return message;
}

Cbor message_of(const AgreedTerms& terms) {
  return {
      {"schema", terms.schema_text}, {"variant", terms.variant_text}, {"learning", terms.learning}};
}

std::shared_ptr<const AgreedTerms> terms_from(const Cbor& message) {
  const auto variant = message.at("variant").get<std::string>();
  return std::make_shared<AgreedTerms>(
      from_wire<Schema>(message.at("schema").get<std::string>()),
      variant.empty() ? std::nullopt : std::optional(from_wire<Specification>(variant)),
      message.at("learning").get<bool>());
}

Task task_from(const Cbor& message, bool resamples) {
  using enum Task::Kind;
  Task task{message.at("kind").get<Task::Kind>()};
  for (const Cbor& request : message.at("requests")) {
    const Cbor::binary_t& packed = request.get_binary();
    task.requests.push_back(
        decode_request(unpack_numbers(std::string(packed.begin(), packed.end()))));
  }
  if (message.contains("seed")) {
    task.seed = message.at("seed").get<std::uint64_t>();
  }
  const std::size_t needed = task.kind == kOverlap ? 2 : task.kind == kSums ? 1 : 0;
  if (task.kind > (resamples ? kOverlap : kSums) || task.requests.size() != needed) {
    throw InputError(kMalformedMessage);
  }
  return task;
}

}  // namespace

std::size_t Round::answer_size(const Task& task) const {
  switch (task.kind) {
    case Task::Kind::kSums:
      return task.requests[0].reply_size();
    case Task::Kind::kCopies:
      return resampling->first_copies.size() - 1;
    case Task::Kind::kRows:
      return 1;
    default:
      return task.requests[0].queries.at(0).k * task.requests[1].queries.at(0).k;
  }
}

std::string engine::Description::to_bytes() const {
  Cbor message{{"specification", to_wire(contents->specification)}, {"number", contents->number}};
  for (const wmlr::Description& source : contents->sources) {
    message["sources"].push_back(to_wire(source));
  }
  return bytes_of(message);
}

engine::Description engine::Description::from_bytes(std::string_view bytes) {
  return {read_message(bytes, [](const Cbor& message) {
    auto site = std::make_shared<SiteDescription>();
    site->specification = from_wire<Specification>(message.at("specification").get<std::string>());
    message.at("number").get_to(site->number);
    for (const Cbor& source : message.at("sources")) {
      site->sources.push_back(from_wire<wmlr::Description>(source.get<std::string>()));
    }
    return site;
  })};
}

std::size_t engine::Request::answer_size() const {
  std::size_t size = 0;
  for (const Task& task : contents->tasks) {
    size += contents->answer_size(task);
  }
  return size;
}

std::string engine::Request::to_bytes() const {
  Cbor message{{"may_vary", contents->may_vary}, {"rows", contents->rows}};
  const AgreedTerms* last = nullptr;  // A task without terms has those of the one before.
  for (const Task& task : contents->tasks) {
    message["tasks"].push_back(message_of(task));
    if (std::exchange(last, task.terms.get()) != task.terms.get()) {
      message["tasks"].back()["terms"] = message_of(*task.terms);
    }
  }
  if (const auto& resampling = contents->resampling) {
    message["survey"] = resampling->survey;
    message["first_copies"] = resampling->first_copies;
    if (resampling->model) {
      message["model"] = to_json(*resampling->model);
    }
  }
  return bytes_of(message);
}

engine::Request engine::Request::from_bytes(std::string_view bytes) {
  return {read_message(bytes, [](const Cbor& message) {
    auto round = std::make_shared<Round>();
    message.at("may_vary").get_to(round->may_vary);
    message.at("rows").get_to(round->rows);
    if (message.contains("first_copies")) {
      auto resampling = std::make_shared<Resampling>();
      message.at("survey").get_to(resampling->survey);
      message.at("first_copies").get_to(resampling->first_copies);
      if (message.contains("model")) {
        resampling->model = model_from_json(message.at("model").get<std::string>());
      }
      round->resampling = std::move(resampling);
    }
    for (const Cbor& task : message.at("tasks")) {
      const auto terms = round->tasks.empty() || task.contains("terms")
                             ? terms_from(task.at("terms"))
                             : round->tasks.back().terms;
      round->tasks.emplace_back(task_from(task, round->resampling != nullptr)).terms = terms;
    }
    return round;
  })};
}

}  // namespace wmlr
