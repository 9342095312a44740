// Everything kernfit throws. A message says where, what, and what to do.
#pragma once

#include <stdexcept>

namespace kernfit {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An option has a value that no data could make right.
class OptionError : public Error {
 public:
  using Error::Error;
};

/// A file cannot be read or written, or its contents cannot be used as asked.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The device asked for is missing, or failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// The loss blew up during training.
class DivergenceError : public Error {
 public:
  using Error::Error;
};

}  // namespace kernfit
