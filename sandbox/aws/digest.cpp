#include "sandbox/aws/digest.hpp"

#include <array>

#include <openssl/evp.h>
#include <openssl/hmac.h>

namespace tenon::sandbox {
namespace {

using Buffer = std::array<unsigned char, EVP_MAX_MD_SIZE>;

std::string digest(const EVP_MD* algorithm, std::string_view data) {
  Buffer out{};
  unsigned size = 0;
  EVP_Digest(data.data(), data.size(), out.data(), &size, algorithm, nullptr);
  return {out.begin(), out.begin() + size};
}

}  // namespace

std::string hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const char byte : bytes) {
    text += digits[static_cast<unsigned char>(byte) >> 4];
    text += digits[byte & 15];
  }
  return text;
}

std::string md5(std::string_view data) { return digest(EVP_md5(), data); }

std::string sha256(std::string_view data) { return digest(EVP_sha256(), data); }

std::string hmac_sha256(std::string_view key, std::string_view data) {
  Buffer out{};
  unsigned size = 0;
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
       reinterpret_cast<const unsigned char*>(data.data()), data.size(), out.data(), &size);
  return {out.begin(), out.begin() + size};
}

double stable_fraction(std::string_view text) {
  const std::string bytes = sha256(text);
  return (static_cast<unsigned char>(bytes[0]) * 256 + static_cast<unsigned char>(bytes[1])) /
         65536.0;
}

}  // namespace tenon::sandbox
