#include "openshift/certificates/request.hpp"

#include <array>

#include <arpa/inet.h>
#include <fmt/ranges.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "base/text.hpp"

namespace tenon::openshift {
namespace {

template <class T, void (*release)(T*)>
struct Release {
  void operator()(T* object) const { release(object); }
};
template <class T, void (*release)(T*)>
using Owned = std::unique_ptr<T, Release<T, release>>;

void free_extensions(STACK_OF(X509_EXTENSION) * extensions) {
  sk_X509_EXTENSION_pop_free(extensions, X509_EXTENSION_free);
}

// With any zero bytes, behind which a name could hide its end.
std::string bytes_of(const ASN1_STRING* text) {
  return {reinterpret_cast<const char*>(ASN1_STRING_get0_data(text)),
          static_cast<std::size_t>(ASN1_STRING_length(text))};
}

std::vector<std::string> entries_of(const X509_NAME* name, int id) {
  std::vector<std::string> found;
  for (int at = -1; (at = X509_NAME_get_index_by_NID(name, id, at)) >= 0;) {
    found.push_back(bytes_of(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(name, at))));
  }
  return found;
}

std::string spell_address(std::string_view bytes) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (bytes.size() != 4 && bytes.size() != 16) return "(malformed)";
  return inet_ntop(bytes.size() == 4 ? AF_INET : AF_INET6, bytes.data(), text.data(), text.size());
}

// False if they cannot be read, or are given more than once.
bool read_alternative_names(X509_REQ* request, Subject& subject) {
  // OpenSSL reads only the first list of extensions, where a signer may read them all.
  if (X509_REQ_get_attr_count(request) > 1) return false;
  const Owned<STACK_OF(X509_EXTENSION), free_extensions> extensions(
      X509_REQ_get_extensions(request));
  if (!extensions) return X509_REQ_get_attr_count(request) == 0;
  if (X509_REQ_get_attr_count(request) == 1 &&
      X509_ATTRIBUTE_count(X509_REQ_get_attr(request, 0)) != 1) {
    return false;
  }
  constexpr int absent = -1;
  int outcome = 0;
  const Owned<GENERAL_NAMES, GENERAL_NAMES_free> names(static_cast<GENERAL_NAMES*>(
      X509V3_get_d2i(extensions.get(), NID_subject_alt_name, &outcome, nullptr)));
  if (!names) return outcome == absent;
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    const GENERAL_NAME* const name = sk_GENERAL_NAME_value(names.get(), i);
    if (name->type == GEN_DNS) {
      subject.dns_names.push_back(bytes_of(name->d.dNSName));
    } else if (name->type == GEN_IPADD) {
      subject.addresses.push_back(spell_address(bytes_of(name->d.iPAddress)));
    } else {
      subject.has_other_names = true;
    }
  }
  return true;
}

std::string digest_of_key(X509_REQ* request) {
  const unsigned char* key = nullptr;
  int size = 0;
  X509_PUBKEY_get0_param(nullptr, &key, &size, nullptr, X509_REQ_get_X509_PUBKEY(request));
  std::array<unsigned char, 32> digest{};
  EVP_Digest(key, size, digest.data(), nullptr, EVP_sha256(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

Result<Subject> parse_subject(std::string_view pem) {
  // Readers differ in which of several blocks they take.
  const bool single = pem.find("-----BEGIN") == pem.rfind("-----BEGIN");
  const Owned<BIO, BIO_free_all> input(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
  const auto no_password = [](char*, int, int, void*) { return -1; };
  const Owned<X509_REQ, X509_REQ_free> request(
      single && input ? PEM_read_bio_X509_REQ(input.get(), nullptr, no_password, nullptr)
                      : nullptr);
  if (!request) return fail(ErrorKind::invalid, "it is not one certificate request in PEM");
  EVP_PKEY* const key = X509_REQ_get0_pubkey(request.get());
  if (key == nullptr || X509_REQ_verify(request.get(), key) != 1) {
    return fail(ErrorKind::invalid, "it is not signed with its own key");
  }
  const X509_NAME* const name = X509_REQ_get_subject_name(request.get());
  const std::vector<std::string> common_names = entries_of(name, NID_commonName);
  if (common_names.size() != 1)
    return fail(ErrorKind::invalid, "it has not exactly one common name");
  Subject subject{.common_name = common_names.front(),
                  .organizations = entries_of(name, NID_organizationName),
                  .key_digest = digest_of_key(request.get())};
  if (read_alternative_names(request.get(), subject)) return subject;
  return fail(ErrorKind::invalid, "its alternative names are malformed or ambiguous");
}

}  // namespace

Result<Subject> read_subject(std::string_view pem) {
  Result<Subject> subject = parse_subject(pem);
  ERR_clear_error();  // The thread's TLS connections share that queue.
  return subject;
}

std::string canonical_address(const std::string& text) {
  std::array<char, 16> bytes{};
  if (inet_pton(AF_INET6, text.c_str(), bytes.data()) != 1) return text;
  return spell_address({bytes.data(), bytes.size()});
}

SigningRequest read_signing_request(Field object) {
  const Field spec = object["spec"];
  const std::string_view signer = spec["signerName"].view();
  SigningRequest request{.meta = api::read_metadata(object),
                         .open = (signer == client_signer || signer == serving_signer) &&
                                 object["status"]["conditions"].items().empty(),
                         .serving = signer == serving_signer};
  if (!request.open) return request;
  request.user = spec["username"].string();
  request.groups = spec["groups"].strings();
  request.usages = spec["usages"].strings();
  request.subject = read_subject(base64_decode(spec["request"].view()).value_or(""));
  return request;
}

}  // namespace tenon::openshift
