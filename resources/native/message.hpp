// Writes what the probe sends: JSON, and after it the arrays that the JSON points into. See core/capture/okframe.py.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace okeditor::detail {

constexpr size_t MAX_DATA_BYTES = size_t{1} << 30;
constexpr size_t MAX_NAME_BYTES = 2000;

// JSON text that is written from front to back. It puts the commas in by itself.
class Json {
public:
  std::string text;

  // A bracket is '{' or '['.
  Json &open(char bracket) { return raw({bracket}); }
  Json &open(const char *name, char bracket) { return key(name).open(bracket); }
  Json &close(char bracket) {
    text += bracket;
    return *this;
  }
  Json &key(const char *name) {
    raw("\"").text.append(name).append("\":");
    return *this;
  }
  Json &raw(const std::string &json) {
    if (!text.empty() && text.back() != '{' && text.back() != '[' && text.back() != ':') text += ',';
    text += json;
    return *this;
  }
  template <class T> Json &field(const char *name, const T &value) { return key(name).add(value); }

  Json &add(const Json &json) { return raw(json.text); }
  Json &add(bool value) { return raw(value ? "true" : "false"); }
  Json &add(const char *value) { return add(std::string(value)); }
  Json &add(const std::string &value) {
    raw("\"");
    for (const char each : value.substr(0, MAX_NAME_BYTES)) {
      if (each == '"' || each == '\\' || static_cast<unsigned char>(each) < ' ') {
        text.append("\\u00").append({"0123456789abcdef"[each >> 4], "0123456789abcdef"[each & 15]});
      } else {
        text += each;
      }
    }
    return close('"');
  }
  template <class T, std::enable_if_t<std::is_arithmetic_v<T>, int> = 0> Json &add(T value) {
    if constexpr (std::is_integral_v<T>) {
      return raw(std::to_string(value));
    } else {
      if (value == 0 || !std::isfinite(value)) return raw("0");
      char digits[32];
      const int length = std::snprintf(digits, sizeof digits, "%.9g", std::clamp<double>(value, -3e38, 3e38));
      std::replace(digits, digits + length, ',', '.'); // The program may have a locale with a decimal comma.
      return raw(digits);
    }
  }
  template <class T> auto add(const T &values) -> decltype(values.begin(), *this) {
    open('[');
    for (const auto &each : values) add(each);
    return close(']');
  }
};

// The arrays of one message.
class Data {
public:
  std::string bytes;

  // Returns the array's offset and length. Every array here is a multiple of four bytes long, so each is aligned.
  template <class T> std::vector<size_t> add(const std::vector<T> &values) {
    const size_t offset = bytes.size(), length = values.size() * sizeof(T);
    if (offset + length > MAX_DATA_BYTES) throw std::runtime_error("it takes over 1024 MB");
    bytes.append(reinterpret_cast<const char *>(values.data()), length);
    return {offset, length};
  }
};

} // namespace okeditor::detail
