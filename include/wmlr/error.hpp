// The errors that the library throws. Each message is fit to show to a user.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include "wmlr/message.hpp"

namespace wmlr {

/// what() names options by their flags. to_string(message(), style) names them in any other way.
class Error : public std::runtime_error {
 public:
  /// A sentence marks each option that it names, as in "try [[--family t]] or [[--equal-sigma]]".
  explicit Error(const Message& message);

  const Message& message() const noexcept { return *message_; }

  /// The sentence with its options still marked, to be part of another.
  std::string marked() const { return to_string(*message_, as_mark); }

 private:
  std::shared_ptr<const Message> message_;  // A pointer is copied without throwing.
};

/// Bad data, a bad formula or a bad option. The message names the file, line, column or option.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The input is valid, but no fit exists.
class FitError : public Error {
 public:
  using Error::Error;
};

/// The caller asked to stop.
class Interrupted : public Error {
 public:
  Interrupted() : Error("interrupted") {}
};

}  // namespace wmlr
